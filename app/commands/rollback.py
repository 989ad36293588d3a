"""`huiying rollback`."""

from ...storage import switch
from ...storage.workspace import Workspace
from .options import WorkspaceOption


def rollback(workspace: WorkspaceOption = None) -> None:
    """Serve the previous release. No run will promote the present one again."""
    print(f"Release {switch.rollback(Workspace.at(workspace))} is live.")
