"""The stage cache. A folder with a manifest of digests is the only record that a stage ran."""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from .errors import DamagedError
from .files import file_digest, read_json, value_digest, write_json

MANIFEST = "manifest.json"
KEY_LENGTH = 16

Work = Callable[[Path], None]  # fills the folder that it is given


@dataclass(frozen=True)
class File:
    """A file and the digest that it should have."""

    path: Path
    digest: str
    manifest: Path | None = None  # of the cached output that holds it

    def checked(self) -> Path:
        """The path, for reading. A damaged cached file takes its output out of the cache."""
        if self.path.is_file() and file_digest(self.path) == self.digest:
            return self.path
        if self.manifest:
            self.manifest.unlink(missing_ok=True)
        raise DamagedError(f"{self.path} has changed or is damaged. Run `huiying run` again.")


@dataclass(frozen=True)
class Output:
    """A finished folder."""

    path: Path
    digests: Mapping[str, str]  # by relative path
    created: float
    cached: bool

    def file(self, name: str) -> File:
        return File(self.path / name, self.digests[name], self.path / MANIFEST)

    def json(self, name: str) -> Any:
        return read_json(self.file(name).checked())


@dataclass(frozen=True)
class Recipe:
    """All that decides a stage's output, and so its key."""

    stage: str
    inputs: Any = ()  # digests, in any shape that JSON can hold
    settings: Any = None  # its own section, without paths
    modules: Sequence[str] = ()  # source under `huiying`: "text/segment.py", or a folder
    libraries: Sequence[str] = ()  # distributions whose version changes the output
    resumable: bool = field(default=False, kw_only=True)  # unfinished work is kept for a retry

    @cached_property
    def key(self) -> str:
        code = {module: source_digest(module) for module in self.modules}
        versions = {library: metadata.version(library) for library in self.libraries}
        return value_digest([self.stage, self.inputs, self.settings, code, versions])[:KEY_LENGTH]


def source_digest(module: str) -> str:
    package, _, rest = module.partition("/")
    path = Path(import_module(f"huiying.{package}").__path__[0], rest)
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return value_digest(
        [file_digest(file) for file in files if "__pycache__" not in file.parts and file.suffix]
    )


def find(folder: Path) -> Output | None:
    """The output in this folder, if it is whole. Sizes are checked here, digests on reading."""
    try:
        manifest = read_json(folder / MANIFEST)
        files = manifest["files"]
        if any((folder / name).stat().st_size != file["bytes"] for name, file in files.items()):
            return None
    except (OSError, ValueError):
        return None
    digests = {name: file["sha256"] for name, file in files.items()}
    return Output(folder, digests, manifest["created"], cached=True)


def build(folder: Path, work: Work, resumable: bool = False) -> Output:
    """Do the work in a folder beside this one, then rename it into place."""
    partial = folder.with_suffix(".partial")
    if not resumable:
        shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True, exist_ok=True)
    (partial / MANIFEST).unlink(missing_ok=True)
    work(partial)
    files = {
        path.relative_to(partial).as_posix(): {
            "sha256": file_digest(path),
            "bytes": path.stat().st_size,
        }
        for path in sorted(partial.rglob("*"))
        if path.is_file()
    }
    created = time.time()
    write_json(partial / MANIFEST, {"created": created, "files": files})
    # Renamed aside, not deleted in place: the folder may be a release that is being served.
    replaced = folder.with_suffix(".replaced")
    shutil.rmtree(replaced, ignore_errors=True)
    if folder.exists():
        folder.rename(replaced)
    partial.rename(folder)
    shutil.rmtree(replaced, ignore_errors=True)
    digests = {name: str(file["sha256"]) for name, file in files.items()}
    return Output(folder, digests, created, cached=False)
