"""`huiying promote`."""

from typing import Annotated

import typer

from ...storage import switch
from ...storage.workspace import Workspace
from .options import WorkspaceOption


def promote(
    release: Annotated[str, typer.Argument(metavar="ID", help="As `huiying status` lists it.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Serve a release, whatever the gate said of it."""
    switch.override(Workspace.at(workspace), release.strip())
    print(f"Release {release.strip()} is live.")
