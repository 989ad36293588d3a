"""What `forget` does in Prefect. Huiying puts no text there, but a user may type some in a form."""

import json
import os
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx

from ...storage.errors import UserError
from ...storage.workspace import Workspace
from . import database
from .deployments import listed
from .home import tag_of
from .migration import clear_old_records
from .process import PRIVATE, connected, running_settings

if TYPE_CHECKING:
    from .runs import Runs

Holds = Callable[[str], bool]


def typed_marker(workspace: Workspace) -> Path:
    """Exists once a deployment has been run with files or settings among its parameters."""
    return workspace.prefect / "typed"


def erase_from_prefect(workspace: Workspace, holds: Holds) -> list[str]:
    """Delete the runs whose parameters hold forgotten text. Return a note on whatever is left."""
    if not (workspace.prefect / "tag").exists():  # no run has been here
        return []
    os.environ.update(PRIVATE | {"PREFECT_HOME": str(workspace.prefect)})
    notes = clear_old_records(workspace)
    if running_settings(workspace) or typed_marker(workspace).exists():
        try:
            with connected(workspace) as settings:
                from .runs import Runs, client_of

                with client_of(settings) as client:
                    notes += erase_typed(Runs(client, workspace), holds)
        except (UserError, httpx.HTTPError, sqlite3.Error) as error:
            cause = str(error).partition("\n")[0]
            notes.append(
                f"The parameters of Prefect's runs could not be checked ({cause}). "
                "`huiying up` checks them when it starts."
            )
    return notes


def erase_typed(runs: "Runs", holds: Holds) -> list[str]:
    """Delete such runs, and name the deployments that would start more of them."""

    def quotes(value: Any) -> bool:
        return bool(value) and holds(json.dumps(value, ensure_ascii=False))

    def typed(parameters: dict[str, Any]) -> bool:
        return any(map(quotes, parameters.values()))

    client, workspace = runs.client, runs.workspace
    doomed = [run for run in runs.every(client.read_flow_runs) if typed(run.parameters)]
    for run in doomed:
        client.delete_flow_run(run.id)
    if doomed and (path := database.sqlite_file(workspace)).exists():
        database.compact(path)
    return [
        f"The deployment '{one.name}' has the text among its parameters. Take it out of "
        "prefect.yaml, and restart `huiying up`."
        for one in listed(client, tags={"all_": [tag_of(workspace)]})
        if typed(one.parameters)
    ]
