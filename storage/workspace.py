"""Where everything lives in a workspace."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from .cache import read_manifest
from .errors import UserError
from .files import read_json_or, size_of, write_json
from .written import strangers_in

FORMAT_VERSION = 2
MARKER = ".huiying"  # holds the version, and tells a corpus folder's reader to pass this one over


def check_format(what: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise UserError(
            f"{what} has format version {version}, and this Huiying reads up to "
            f"{FORMAT_VERSION}. Upgrade Huiying."
        )


@dataclass(frozen=True)
class Sources:
    """The files that the user named, as absolute paths or URLs."""

    corpus: tuple[str, ...] = ()
    curated: tuple[str, ...] = ()


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def at(cls, path: str | Path | None = None) -> "Workspace":
        root = Path(path or os.environ.get("HUIYING_WORKSPACE") or "workspace").expanduser()
        if root.exists() and not root.is_dir():
            raise UserError(f"The workspace {root} is a file. Name a folder with --workspace.")
        with suppress(OSError, ValueError):  # a new folder, or a release's own, has no marker
            check_format(f"The workspace {root}", int((root / MARKER).read_text()))
        return cls(root.resolve())

    @property
    def crawl(self) -> Path:
        """The crawler's own folder: the only data here that cannot be rebuilt."""
        return self.root / "crawl"

    @property
    def releases(self) -> Path:
        return self.root / "releases"

    @property
    def experiments(self) -> Path:
        return self.root / "experiments"

    @property
    def prefect(self) -> Path:
        return self.root / "prefect"

    @property
    def last_run(self) -> Path:
        return self.root / "last-run.json"

    @property
    def stages(self) -> Path:
        return self.root / "stages"

    @property
    def choices(self) -> Path:
        """The `--preset` and `--set` that unattended runs repeat."""
        return self.root / "choices.json"

    @property
    def block_list(self) -> Path:
        return self.root / "block-words.json"

    @property
    def forgotten(self) -> Path:
        return self.root / "forgotten.json"

    @property
    def missed(self) -> Path:
        """The messages that `serve --keep-missed` has kept."""
        return self.root / "missed.jsonl"

    @property
    def pointer(self) -> Path:
        """Names the live release."""
        return self.root / "live.json"

    def stranger(self) -> Path | None:
        """Something that shows this folder to be someone else's. None for a workspace."""
        if not self.root.is_dir() or (self.root / MARKER).is_file():
            return None
        # A copy may have lost the marker, which is a hidden file.
        if self.pointer.exists() and any(map(read_manifest, self.releases.glob("*/"))):
            return None
        return next(strangers_in(self.root), None)

    def check_is_ours(self) -> None:
        if stranger := self.stranger():
            raise UserError(
                f"{self.root} is not a workspace, and holds other things, such as "
                f"{stranger.relative_to(self.root)}. Name a new or empty folder with --workspace."
            )

    def create(self) -> None:
        """Make the folder a workspace of this format, unless it holds other things."""
        self.check_is_ours()
        self.root.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # `gc` must work on a full disk
            (self.root / MARKER).write_text(str(FORMAT_VERSION))

    def has_data(self, sources: Sources) -> bool:
        """Whether any file is named or any pair crawled. If not, a run reads the sample."""
        return bool(sources.corpus or sources.curated or self.crawled_shards())

    def stage(self, name: str) -> Path:
        return self.releases if name == "release" else self.stages / name

    def crawled_shards(self) -> list[Path]:
        """Append-only Parquet files of pairs, oldest first."""
        return sorted((self.crawl / "pairs").glob("*.parquet"))

    def saved_sources(self) -> Sources:
        saved = read_json_or(self.root / "sources.json", {})
        return Sources(**{role: tuple(names) for role, names in saved.items()})

    def save_sources(self, sources: Sources) -> None:
        write_json(self.root / "sources.json", asdict(sources))

    def disk_use(self) -> dict[str, int]:
        """Bytes under each top-level folder."""
        return {folder.name: size_of(folder) for folder in sorted(self.root.glob("*/"))}

    def has_writer(self) -> bool:
        return is_locked(self.root / "writer.lock")

    def writer(self) -> str:
        try:
            return (self.root / "writer.txt").read_text() or "another command"
        except FileNotFoundError:
            return "another command"

    def switching(self) -> AbstractContextManager:
        """The lock that guards the live pointer and the removal of releases.

        It is not the writer's lock, so a rollback need not wait for hours of training.
        """
        from filelock import FileLock

        is_ours = self.root.is_dir() and not self.stranger()
        return FileLock(self.root / "live.lock") if is_ours else nullcontext()

    @contextmanager
    def writing(self, holder: str, waiting: Callable[[str], None] | None = None) -> Iterator[None]:
        """Be the one writer. The system frees the lock when the process ends, however it ends.

        Another writer is an error, unless `waiting` is given: it is then told, every second, who.
        """
        from filelock import FileLock, Timeout

        self.create()
        note = self.root / "writer.txt"
        lock = FileLock(self.root / "writer.lock", timeout=1)  # `has_writer` holds it briefly
        while not lock.is_locked:
            try:
                lock.acquire()
            except Timeout:
                if not waiting:
                    raise UserError(
                        f"The workspace {self.root} is in use by {self.writer()}. "
                        "Try again when it has ended."
                    ) from None
                waiting(self.writer())
        try:
            with suppress(OSError):  # `gc` must work on a full disk
                note.write_text(f"{holder} (process {os.getpid()})")
            yield
        finally:
            note.unlink(missing_ok=True)
            lock.release()


def is_locked(path: Path) -> bool:
    from filelock import FileLock, Timeout

    try:
        with FileLock(path, timeout=0) if path.exists() else nullcontext():
            return False
    except Timeout:
        return True
