"""Releases: immutable folders that hold all a bot needs, and the pointer to the live one."""

from dataclasses import dataclass
from pathlib import Path

from . import cache
from .cache import MANIFEST, File
from .errors import DamagedError, UserError
from .files import read_json, write_json
from .workspace import Workspace

FORMAT_VERSION = 1
DESCRIPTION = "release.json"


@dataclass(frozen=True)
class Release:
    id: str
    path: Path
    files: dict[str, File]
    created: float

    @classmethod
    def open(cls, folder: Path) -> "Release":
        output = cache.find(folder)
        if output is None or DESCRIPTION not in output.digests:
            raise DamagedError(
                f"The release in {folder} is damaged or incomplete. "
                "Copy it again, or rebuild it with `huiying run`."
            )
        release = cls(
            folder.name,
            folder,
            {name: output.file(name) for name in output.digests},
            output.created,
        )
        if (version := release.description["format"]) > FORMAT_VERSION:
            raise UserError(
                f"The release {folder.name} has format version {version}, and this Huiying reads "
                f"up to {FORMAT_VERSION}. Upgrade Huiying."
            )
        return release

    @property
    def description(self) -> dict:
        return read_json(self.files[DESCRIPTION].checked())


def release_ids(workspace: Workspace) -> list[str]:
    """Oldest first."""
    found = [cache.find(folder) for folder in workspace.releases.glob("*/") if not folder.suffix]
    return [output.path.name for output in sorted(filter(None, found), key=lambda o: o.created)]


def live_id(workspace: Workspace) -> str | None:
    pointer = workspace.root / "live.json"
    return read_json(pointer)["live"] if pointer.exists() else None


def set_live(workspace: Workspace, release_id: str) -> None:
    write_json(workspace.root / "live.json", {"live": release_id})


def report_path(workspace: Workspace, release_id: str, suffix: str = "html") -> Path:
    return workspace.releases / f"{release_id}.report.{suffix}"


def open_release(workspace: Workspace, release_id: str | None = None) -> Release:
    """The named release or the live one. A release folder may stand in for its workspace."""
    if (workspace.root / DESCRIPTION).exists() and (workspace.root / MANIFEST).exists():
        return Release.open(workspace.root)
    if release_id is None and (release_id := live_id(workspace)) is None:
        raise UserError(
            f"There is no live release in {workspace.root}. "
            "Build one with `huiying run`, or name another folder with --workspace."
        )
    if not release_id.isalnum() or not (workspace.releases / release_id).is_dir():
        raise UserError(f"There is no release '{release_id}'. `huiying status` lists them.")
    return Release.open(workspace.releases / release_id)
