"""A workspace's `prefect/` folder, and the password and tag that it keeps."""

import secrets

from ...storage.files import atomic
from ...storage.workspace import Workspace

TAG_PREFIX = "huiying-workspace-"


def make_home(workspace: Workspace) -> None:
    workspace.create()
    workspace.prefect.mkdir(mode=0o700, exist_ok=True)


def lasting(workspace: Workspace, name: str, value: str) -> str:
    """The value that was given on first use, from a file that its owner alone can read."""
    make_home(workspace)
    path = workspace.prefect / name
    if not path.exists():
        with atomic(path) as scratch:
            scratch.touch(mode=0o600)
            scratch.write_text(value)
    return path.read_text().strip()


def credentials(workspace: Workspace) -> str:
    return lasting(workspace, "password", f"huiying:{secrets.token_urlsafe(24)}")


def tag_of(workspace: Workspace) -> str:
    """The tag that marks this workspace's deployments and runs."""
    return lasting(workspace, "tag", TAG_PREFIX + secrets.token_hex(4))
