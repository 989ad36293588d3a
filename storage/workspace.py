"""Where everything lives in a workspace."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from .errors import UserError
from .files import read_json, write_json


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
        return cls(root.resolve())

    @property
    def crawl(self) -> Path:
        """The crawler's own folder: the only data here that cannot be rebuilt."""
        return self.root / "crawl"

    @property
    def releases(self) -> Path:
        return self.root / "releases"

    @property
    def prefect(self) -> Path:
        return self.root / "prefect"

    @property
    def last_run(self) -> Path:
        return self.root / "last-run.json"

    def stage(self, name: str) -> Path:
        return self.releases if name == "release" else self.root / "stages" / name

    def crawled_shards(self) -> list[Path]:
        """Append-only Parquet files of pairs, oldest first."""
        return sorted((self.crawl / "pairs").glob("*.parquet"))

    def saved_sources(self) -> Sources:
        path = self.root / "sources.json"
        saved = read_json(path) if path.exists() else {}
        return Sources(**{role: tuple(names) for role, names in saved.items()})

    def save_sources(self, sources: Sources) -> None:
        write_json(self.root / "sources.json", asdict(sources))

    def disk_use(self) -> dict[str, int]:
        """Bytes under each top-level folder."""
        return {
            folder.name: sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
            for folder in sorted(self.root.glob("*/"))
        }

    def has_writer(self) -> bool:
        from filelock import FileLock, Timeout

        try:
            with FileLock(self.root / "writer.lock", timeout=0):
                return False
        except Timeout:
            return True

    @contextmanager
    def writing(self, holder: str) -> Iterator[None]:
        """Be the one writer. The system frees the lock when the process ends, however it ends."""
        from filelock import FileLock, Timeout

        self.root.mkdir(parents=True, exist_ok=True)
        note = self.root / "writer.json"
        lock = FileLock(self.root / "writer.lock", timeout=1)  # `has_writer` holds it briefly
        try:
            lock.acquire()
        except Timeout:
            other = read_json(note) if note.exists() else "another command"
            raise UserError(
                f"The workspace {self.root} is in use by {other}. Try again when it has ended."
            ) from None
        try:
            write_json(note, f"{holder} (process {os.getpid()})")
            yield
        finally:
            note.unlink(missing_ok=True)
            lock.release()
