"""Clear, once, the corpus text that format version 1 left in Prefect's records.

A database or server that cannot be reached is tried again at each start, and stops no run.
"""

import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import httpx

from ...storage import cache
from ...storage.files import read_json, write_json
from ...storage.workspace import Workspace
from . import database

TO_CLEAR = "to-clear.json"
# Automations keep copies of the events that they wait on.
QUOTING_TABLES = (
    *("artifact_collection", "artifact", "log", "event_resources", "events", "automation_bucket"),
    *("automation_event_follower", "automation_held_event", "composite_trigger_child_firing"),
)
STATE_TABLES = ("flow_run_state", "task_run_state")
CLEAR = (
    *(f"DELETE FROM {table}" for table in QUOTING_TABLES),
    *(f"UPDATE {table} SET message = NULL, data = NULL" for table in STATE_TABLES),
    "UPDATE flow_run SET parameters = '{}' WHERE state_type != 'SCHEDULED'",
)
# PostgreSQL's planner keeps samples of each column. Short of a superuser, only a change of type
# drops them, and a change to the same type does.
DROP_SAMPLES = """
DO $$ DECLARE c record; BEGIN
  FOR c IN SELECT attrelid::regclass AS owner, attname, format_type(atttypid, atttypmod) AS kind
    FROM pg_attribute WHERE attrelid = ANY('{{{tables}}}'::regclass[])
    AND atttypid = ANY('{{text, varchar, json, jsonb}}'::regtype[])
    AND (attrelid != 'flow_run'::regclass OR attname = 'parameters')
  LOOP EXECUTE format('ALTER TABLE %s ALTER %I TYPE %s', c.owner, c.attname, c.kind); END LOOP;
END $$
"""


def clear_old_records(workspace: Workspace) -> list[str]:
    """Clear what is still to be cleared, and return a note on each place that could not be."""
    record, left, notes = workspace.prefect / TO_CLEAR, [], []
    if (places := read_or(record, None)) == []:
        return []
    clear: dict[str, Any] = {
        "files": clear_files,
        "postgres": clear_postgres,
        "joined": clear_joined,
    }
    for kind, where in places or old_places(workspace):
        try:
            clear[kind](workspace, where)
        except (sqlite3.Error, OSError, ValueError, httpx.HTTPError) as error:
            left.append([kind, where])
            cause = str(error).partition("\n")[0]
            notes.append(
                f"Prefect's records of older runs may quote the corpus, and could not be cleared "
                f"({cause}). Each start tries again; to give up, write [] in {record}."
            )
    write_json(record, left)
    for name in ("databases.json", "joined.json"):
        (workspace.prefect / name).unlink(missing_ok=True)
    return notes


def read_or(path: Path, default: Any) -> Any:
    """A damaged record counts as a missing one."""
    with suppress(OSError, ValueError):
        return read_json(path)
    return default


def old_places(workspace: Workspace) -> list[tuple[str, Any]]:
    databases = read_or(workspace.prefect / "databases.json", {}).values()
    joined = read_or(workspace.prefect / "joined.json", None)
    return [
        ("files", None),
        *(("postgres", url) for url in databases),
        *([("joined", joined)] if joined else []),
    ]


def clear_files(workspace: Workspace, _: None) -> None:
    for name in ("server.log", "worker.log", "storage"):  # the last holds failed runs' errors
        cache.remove(workspace.prefect / name)
    if (path := database.sqlite_file(workspace)).exists():
        clear_sqlite(path)


def clear_sqlite(path: Path) -> None:
    with closing(database.open_sqlite(path)) as connection:
        tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        for statement in CLEAR:
            if tables.intersection(statement.split()[1:3]):
                connection.execute(statement)
    database.compact(path)


def clear_postgres(_: Workspace, url: str) -> None:
    tables = ", ".join((*QUOTING_TABLES, *STATE_TABLES, "flow_run"))
    samples = DROP_SAMPLES.format(tables=tables)
    database.execute(url, [*CLEAR, samples, f"VACUUM FULL {tables}, pg_statistic"])


def clear_joined(workspace: Workspace, settings: Mapping[str, str]) -> None:
    """Delete the finished runs. Their logs and task runs go with them."""
    from prefect.client.schemas.filters import FlowRunFilter
    from prefect.exceptions import ObjectNotFound

    from .runs import ENDED, Runs, client_of

    with client_of(settings) as client:
        for run in Runs(client, workspace).in_states(*ENDED):
            its = FlowRunFilter.model_validate({"id": {"any_": [run.id]}})
            with suppress(ObjectNotFound):
                for artifact in client.read_artifacts(flow_run_filter=its):
                    client.delete_artifact(artifact.id)
                client.delete_flow_run(run.id)
