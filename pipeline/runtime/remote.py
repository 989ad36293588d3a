"""What a cluster's worker runs. It first makes sure that its result would be this machine's."""

import json
import platform
import socket
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from threading import Lock
from uuid import uuid4

import cloudpickle

from ...storage.cache import Output
from ...storage.errors import UserError
from ...storage.files import read_json
from .recipe import code_digest
from .workers import attempt

TERMS = "terms.json"
SHARDED = ("corpus.read", "corpus.clean", "corpus.segment", "indexing.index")
LIBRARIES = ("distributed", "jieba", "numpy", "opencc", "pandas", "pyarrow", "torch")
SAME_EVERYWHERE = "Install the same Huiying and libraries on every host, and restart the cluster."

one_at_a_time = Lock()  # stages keep their segmenter or network between shards, unguarded


@cache  # a worker goes on running the code that it first loaded, whatever is installed later
def versions() -> dict[str, str]:
    found = {"Python": ".".join(platform.python_version_tuple()[:2])}
    found["Huiying's code"] = code_digest(f"huiying.pipeline.{name}" for name in SHARDED)[:8]
    return found | {name: metadata.version(name).partition("+")[0] for name in LIBRARIES}


def stamp(path: Path) -> list[int] | None:
    try:
        with path.open("rb"):
            return [path.stat().st_size, int(path.stat().st_mtime)]
    except OSError:
        return None


def write_terms(scratch: Path, files: Iterable[Path]) -> None:
    """Write what each worker must match: our versions, and the user's files that it reads."""
    terms = {"versions": versions(), "files": {str(file): stamp(file) for file in files}}
    (scratch / TERMS).write_text(json.dumps(terms))  # escaped, since a name need not be UTF-8


@lru_cache(1)
def check_terms(scratch: Path) -> None:
    worker = f"The Dask worker on {socket.gethostname()}"
    try:
        terms = read_json(scratch / TERMS)
        (scratch / uuid4().hex).touch()
    except OSError as error:
        raise UserError(
            f"{worker} cannot use the workspace ({error.strerror}: {scratch.parent}). Keep it on "
            "a shared file system, at the same path on every host, and run workers as its owner."
        ) from None
    for name, wanted in terms["versions"].items():
        if (found := versions().get(name)) != wanted:
            raise UserError(f"{worker} has {name} {found}, not {wanted}. {SAME_EVERYWHERE}")
    for file, wanted in terms["files"].items():
        if (seen := stamp(Path(file))) != wanted:
            raise UserError(
                f"{worker} {'has another file at' if seen else 'cannot read'} {file}. "
                "Keep it on a shared file system, at the same path on every host."
            )


def build(work: bytes, scratch: Path) -> Output:
    """Build a shard. Its work comes pickled, so that no other version of the code unpickles it."""
    with one_at_a_time:
        check_terms(scratch)
        return attempt(scratch, cloudpickle.loads(work))
