"""Build many outputs at once, on this machine's cores or on other hosts.

A worker may die half way, or live on after it was given up. So each attempt writes to a folder of
its own, and only the process that holds the workspace's lock moves one into the cache.
"""

import functools
import os
import shutil
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from uuid import uuid4

from ...storage import cache
from ...storage.cache import Output, Work
from ...storage.errors import TransientError
from ...storage.lifeline import when_parent_ends
from .cores import cores

LEASE = "lease"  # in the scratch folder, for as long as its attempts are wanted

# Gives each work's number and `attempt(scratch, work)`, as they finish.
Pool = Callable[[Path, Sequence[Work]], Generator[tuple[int, Output], None, None]]


def build_each(jobs: Mapping[Path, Work], pool: Pool) -> Iterator[Output]:
    """Have the pool do each folder's work, and move the outputs into place as they finish."""
    folders = list(jobs)
    for stale in folders[0].parent.glob("*.attempts"):
        give_up(stale)
    with (
        scratch_folder(folders[0].parent) as scratch,
        closing(pool(scratch, list(jobs.values()))) as finished,
    ):
        for number, output in finished:
            cache.remove(folders[number])
            folders[number].parent.mkdir(parents=True, exist_ok=True)
            yield replace(output, path=output.path.rename(folders[number]))


@contextmanager
def scratch_folder(stage: Path) -> Iterator[Path]:
    scratch = stage / f"{uuid4().hex}.attempts"
    scratch.mkdir(parents=True)
    try:
        (scratch / LEASE).touch()
        yield scratch
    finally:
        give_up(scratch)


def give_up(scratch: Path) -> None:
    (scratch / LEASE).unlink(missing_ok=True)
    shutil.rmtree(scratch, ignore_errors=True)


def attempt(scratch: Path, work: Work) -> Output:
    try:
        check_lease(scratch)
        return cache.build(scratch / uuid4().hex, work)
    finally:
        check_lease(scratch)


def check_lease(scratch: Path) -> None:
    if not (scratch / LEASE).exists():
        give_up(scratch)  # what this worker wrote may since have been forgotten
        raise TransientError(f"{scratch} was removed while a shard was built in it. Run again.")


def all_cores(scratch: Path, works: Sequence[Work]) -> Generator[tuple[int, Output], None, None]:
    from joblib import Parallel, delayed

    # joblib replaces a worker that has grown, as one does on loading torch. No work is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    # Always the same number of workers, so that joblib keeps them from stage to stage.
    pool = Parallel(
        cores() if len(works) > 1 else 1,
        return_as="generator_unordered",
        initializer=end_with_parent,
        initargs=lifeline()[:1],
    )
    yield from pool(delayed(numbered)(number, scratch, work) for number, work in enumerate(works))


@functools.cache
def lifeline() -> tuple[Connection, Connection]:
    """A pipe that this process never closes. Its workers hold the reading end."""
    return Pipe(duplex=False)


def end_with_parent(reader: Connection) -> None:
    """End this worker with its run. joblib's would outlive a killed one by five minutes."""
    when_parent_ends(os.dup(reader.fileno()))


def numbered(number: int, scratch: Path, work: Work) -> tuple[int, Output]:
    return number, attempt(scratch, work)
