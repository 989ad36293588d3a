"""The stage cache. A folder with a manifest of digests is the only record that a stage ran."""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import DamagedError
from .files import check_space, file_digest, read_json, sync, write_json

MANIFEST = "manifest.json"
VOID = "manifest.void"  # the manifest of a folder that is damaged, or is being deleted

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
            void(self.manifest)
        raise DamagedError(f"{self.path} has changed or is damaged. Run `huiying run` again.")


def checked_paths(files: Sequence[File]) -> list[Path]:
    """Check several files at once. Hashing lets other threads run."""
    with ThreadPoolExecutor() as threads:
        return list(threads.map(File.checked, files))


@dataclass(frozen=True)
class Output:
    """A finished folder."""

    path: Path
    digests: Mapping[str, str]  # by relative path
    created: float
    cached: bool

    def file(self, name: str) -> File:
        return File(self.path / name, self.digests[name], self.path / MANIFEST)

    @property
    def files(self) -> dict[str, File]:
        return {name: self.file(name) for name in self.digests}

    def json(self, name: str) -> Any:
        return read_json(self.file(name).checked())


def void(manifest: Path) -> None:
    """Take a folder out of the cache, and keep the list of the files that Huiying wrote there."""
    with suppress(FileNotFoundError):
        manifest.replace(manifest.with_name(VOID))


def read_manifest(folder: Path, name: str = MANIFEST) -> dict[str, Any] | None:
    """None if the folder has none, or if that file is not one of Huiying's."""
    try:
        manifest = read_json(folder / name)
        files = {
            path: {"xxh128": file["xxh128"], "bytes": file["bytes"]}
            for path, file in manifest["files"].items()
        }
        return {"created": manifest["created"], "files": files}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def output_of(folder: Path, manifest: dict[str, Any], cached: bool) -> Output:
    digests = {name: file["xxh128"] for name, file in manifest["files"].items()}
    return Output(folder, digests, manifest["created"], cached)


def find(folder: Path) -> Output | None:
    """The output in this folder, if it is whole. Sizes are checked here, digests on reading."""
    if (manifest := read_manifest(folder)) is None:
        return None
    try:
        whole = all((folder / n).stat().st_size == f["bytes"] for n, f in manifest["files"].items())
    except OSError:
        return None
    return output_of(folder, manifest, cached=True) if whole else None


def build(folder: Path, work: Work, resumable: bool = False) -> Output:
    """Do the work in a folder beside this one, then rename it into place."""
    partial = folder.with_suffix(".partial")
    if not resumable:
        shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True, exist_ok=True)
    (partial / MANIFEST).unlink(missing_ok=True)
    try:
        work(partial)
        manifest = seal(partial)
    except Exception:
        try:
            check_space(partial.parent)
        finally:
            if not resumable:
                shutil.rmtree(partial, ignore_errors=True)
        raise
    if (old := read_manifest(folder)) and old["files"] == manifest["files"]:
        # The same bytes again, file by file: a release that is being served is never absent.
        for name in old["files"]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (partial / name).replace(folder / name)
        shutil.rmtree(partial)
        return output_of(folder, old, cached=False)
    remove(folder)
    partial.rename(folder)
    return output_of(folder, manifest, cached=False)


def seal(folder: Path) -> dict[str, Any]:
    """Flush the folder's files to the disk, and write and return their manifest."""
    files = {}
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        sync(path)
        name = path.relative_to(folder).as_posix()
        files[name] = {"xxh128": file_digest(path), "bytes": path.stat().st_size}
    manifest = {"created": time.time(), "files": files}
    write_json(folder / MANIFEST, manifest)
    return manifest


def remove(path: Path) -> None:
    """Delete a file, or a folder with its manifest first, so that a part never passes as whole."""
    if path.is_dir() and not path.is_symlink():
        void(path / MANIFEST)
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
