"""Releases: immutable folders that hold all a bot needs, and the pointer to the live one."""

import os
import sys
import weakref
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from . import cache
from .cache import MANIFEST, File
from .description import Description
from .errors import DamagedError, UserError
from .files import read_json, read_json_or, value_digest, write_json
from .workspace import Workspace, check_format

DESCRIPTION = "release.json"


class HeldFiles(dict[str, File]):
    """A release's files. While this exists, `gc` leaves their folder alone."""

    def hold(self, folder: Path) -> "HeldFiles":
        with suppress(OSError):  # a file system without locks can still be served from
            if (descriptor := lock_folder(folder, shared=True)) is not None:
                weakref.finalize(self, os.close, descriptor)
        return self


def lock_folder(folder: Path, shared: bool) -> int | None:
    """A descriptor that holds the lock. Raises BlockingIOError if someone else has it."""
    if sys.platform == "win32":
        return None
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def in_use(folder: Path) -> bool:
    try:
        if (descriptor := lock_folder(folder, shared=False)) is not None:
            os.close(descriptor)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


@dataclass(frozen=True)
class Release:
    id: str
    path: Path
    files: dict[str, File]
    created: float

    @classmethod
    def open(cls, folder: Path) -> "Release":
        """The release in a folder. Only sizes are checked here, and a digest on reading."""
        output = cache.find(folder)
        if output is None or DESCRIPTION not in output.digests:
            raise damaged(folder)
        # Without their manifest, which a reader that met a damaged file would delete.
        files = HeldFiles({name: File(folder / name, xxh) for name, xxh in output.digests.items()})
        release = cls(folder.name, folder, files.hold(folder), output.created)
        version = read_json(files[DESCRIPTION].checked())["format"]  # a later one has other fields
        check_format(f"The release {folder.name}", version)
        return release

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / DESCRIPTION).exists() and (folder / MANIFEST).exists()

    def verified(self, *names: str) -> "Release":
        """The release, once every file, or each one named, has been found to match its digest."""
        try:
            cache.checked_paths([self.files[name] for name in names or self.files])
        except DamagedError:
            raise damaged(self.path) from None
        return self

    @property
    def description(self) -> Description:
        return Description(**read_json(self.files[DESCRIPTION].checked()))

    @property
    def workspace(self) -> Workspace | None:
        """The workspace that it lies in, unless it has been copied elsewhere."""
        workspace = Workspace(self.path.parent.parent)
        return workspace if self.path.parent == workspace.releases else None

    def blocked_since(self) -> list[str]:
        """Its workspace's latest block list, so that a rollback brings no blocked word back."""
        return read_json_or(self.workspace.block_list, []) if self.workspace else []

    @property
    def content(self) -> str:
        """A digest of its networks, pairs and settings, however the index was rounded."""
        named = self.files.items()
        return value_digest({name: f.digest for name, f in named if not name.startswith("index/")})

    @property
    def small_talk(self) -> str:
        """A digest of all that decides its replies, triage and the sheet apart."""
        others = (DESCRIPTION, "curated.parquet", "encoder/", "triage/")
        files = {name: f.digest for name, f in self.files.items() if not name.startswith(others)}
        about = self.description
        return value_digest([files, about.chat, about.rules_off, about.forgotten])


def damaged(folder: Path) -> DamagedError:
    return DamagedError(
        f"The release in {folder} is damaged or incomplete. "
        "Copy it again, rebuild it with `huiying run`, or go back with `huiying rollback`."
    )


@dataclass(frozen=True)
class Pointer:
    """`live.json`. One file, so that the live release and its history change together."""

    live: str | None = None
    earlier: list[str] = field(default_factory=list)  # once live, the latest last
    withdrawn: list[str] = field(default_factory=list)  # the `content` of those rolled back

    @classmethod
    def read(cls, workspace: Workspace) -> "Pointer":
        try:
            return cls(**read_json(workspace.pointer))
        except FileNotFoundError:
            return cls()
        except (ValueError, TypeError):
            raise UserError(
                f"{workspace.pointer} is damaged. Restore it from a backup, or delete it and name "
                "the release to serve with `huiying promote ID`."
            ) from None

    def write(self, workspace: Workspace) -> None:
        if not workspace.pointer.exists():  # if it was lost, one of these was serving
            for release_id in set(release_ids(workspace)) - {self.live}:
                kept_path(workspace, release_id).touch()
        write_json(workspace.pointer, asdict(self))

    def moved_to(self, release_id: str) -> "Pointer":
        earlier = [one for one in (*self.earlier, self.live) if one and one != release_id]
        return Pointer(release_id, earlier, self.withdrawn)


def whole_releases(workspace: Workspace) -> list[cache.Output]:
    """The releases whose files all have their sizes, oldest first."""
    found = [cache.find(folder) for folder in workspace.releases.glob("*/") if not folder.suffix]
    return sorted(filter(None, found), key=lambda output: output.created)


def release_ids(workspace: Workspace) -> list[str]:
    return [output.path.name for output in whole_releases(workspace)]


def live_id(workspace: Workspace) -> str | None:
    return Pointer.read(workspace).live


def set_live(workspace: Workspace, release_id: str) -> None:
    Pointer.read(workspace).moved_to(release_id).write(workspace)


def report_path(workspace: Workspace, release_id: str, suffix: str = "html") -> Path:
    return workspace.releases / f"{release_id}.report.{suffix}"


def origin_path(workspace: Workspace, release_id: str) -> Path:
    """The sources and choices that it was built from. Beside the release, which holds no path."""
    return workspace.releases / f"{release_id}.origin.json"


def kept_path(workspace: Workspace, release_id: str) -> Path:
    """Marks a release older than `live.json`, which `gc` keeps until the history is full."""
    return workspace.releases / f"{release_id}.kept"


def open_release(workspace: Workspace, release_id: str | None = None) -> Release:
    """The named release or the live one. A release folder may stand in for its workspace."""
    if Release.exists(workspace.root):
        return Release.open(workspace.root)
    if release_id is None and (release_id := live_id(workspace)) is None:
        remedy = "Build one with `huiying run`, or name another folder with --workspace."
        if release_ids(workspace):
            remedy = "`huiying status` lists the releases, and `huiying promote ID` serves one."
        raise UserError(f"There is no live release in {workspace.root}. {remedy}")
    if not release_id.isalnum() or not (workspace.releases / release_id).is_dir():
        raise UserError(f"There is no release '{release_id}'. `huiying status` lists them.")
    return Release.open(workspace.releases / release_id)
