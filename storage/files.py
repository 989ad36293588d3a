"""Digests, and writes that appear whole or not at all."""

import errno
import hashlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from .errors import UserError

FULL_BELOW = 2**16  # bytes free


def file_digest(path: Path) -> str:
    """A digest of the file's bytes. It finds damage and change, not forgery, and is fast."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxh3_128).hexdigest()


def value_digest(value: Any) -> str:
    """Digest anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def sync(path: Path) -> None:
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())


def check_space(folder: Path) -> None:
    """Raise if the disk is full. Call it after a failure, which each library words differently."""
    if shutil.disk_usage(folder).free < FULL_BELOW:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


def files_under(path: Path) -> Iterator[os.stat_result]:
    """The status of a file, or of each under a folder. Another process may be deleting some."""
    walked = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    for file in walked if path.is_dir() else [path]:
        with suppress(FileNotFoundError):
            yield file.stat()


def size_of(path: Path) -> int:
    """The bytes in a file or under a folder. A file with several names counts once."""
    return sum({(file.st_dev, file.st_ino): file.st_size for file in files_under(path)}.values())


def freed_by(paths: Iterable[Path]) -> dict[Path, int]:
    """The bytes that deleting each in turn would free. A file goes with the last of its names."""
    freed = dict.fromkeys(paths, 0)
    names: Counter[tuple[int, int]] = Counter()
    for path in freed:
        for file in files_under(path):
            names[file.st_dev, file.st_ino] += 1
            if names[file.st_dev, file.st_ino] == file.st_nlink:
                freed[path] += file.st_size
    return freed


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has ended without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield scratch
        sync(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(value, ensure_ascii=False, indent=1), encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_json_or(path: Path, default: Any) -> Any:
    """One of the workspace's small records, or the default if it has not been written yet."""
    try:
        return read_json(path)
    except FileNotFoundError:
        return default
    except ValueError:
        raise UserError(f"{path} is damaged. Restore it from a backup, or delete it.") from None
