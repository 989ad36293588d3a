"""`huiying check`."""

from typing import Annotated

import typer

from ...storage.errors import UserError
from ...storage.releases import open_release
from ...storage.workspace import Workspace
from .options import ReleaseOption, WorkspaceOption


def check(
    file: Annotated[
        str | None,
        typer.Argument(
            help="A table of questions, each with an answer, a curated question or a source.",
            show_default="operations.checks",
        ),
    ] = None,
    release: ReleaseOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Ask the bot your test questions, and show each that gets a wrong answer."""
    from ...pipeline.releasing.checks import configured_checks, failures, read_checks, tally
    from ...pipeline.runtime.request import Request
    from ...storage.forgotten import Forgotten

    place = Workspace.at(workspace)
    opened, forgotten = open_release(place, release), Forgotten.read(place)
    if file is not None:
        checks = read_checks(file, forgotten, "Check the path.")
    elif name := Request(str(place.root), refresh=True).settings().operations.checks:
        checks = configured_checks(name, forgotten)
    else:
        raise UserError("There are no checks. Name their file, or set operations.checks.")
    failed = failures(opened, checks)
    for failure in failed:
        print(failure)
    print(tally(checks, failed))
    if failed:
        raise typer.Exit(1)
