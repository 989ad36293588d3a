"""The Parquet files of crawled pairs. Arrow is imported late: most crawls never fill a shard."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from ..storage.files import atomic
from ..storage.workspace import Workspace

SHARD_PAIRS = 5000


class Row(TypedDict):
    context: str
    response: str
    thread_id: str
    author_hash: str  # of the comment's author
    post_author_hash: str
    floor: int
    found: str  # floor_1, first_usable, lowest_visible, or later for a post's further comments


def next_name(names: Sequence[str]) -> str:
    numbers = [int(stem) for name in names if (stem := Path(name).stem).isdecimal()]
    return f"{max(numbers, default=0) + 1:08}.parquet"


def write(workspace: Workspace, name: str, rows: Sequence[Row]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from ..storage.pairs import PAIR_SCHEMA

    path = workspace.crawl / "pairs" / name
    for unfinished in path.parent.glob(f".{name}.*.tmp"):
        unfinished.unlink()
    if not path.exists():
        extra = [("post_author_hash", pa.string()), ("floor", pa.int32()), ("found", pa.string())]
        pairs = [{**row, "source": "weibo", "history": []} for row in rows]
        with atomic(path) as scratch:
            pq.write_table(pa.Table.from_pylist(pairs, pa.schema([*PAIR_SCHEMA, *extra])), scratch)
    # The new name must survive a power cut before the only other copy of the rows is deleted.
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def posts_in(path: Path) -> list[str]:
    from ..storage.pairs import read_pairs

    return [pair.thread_id for pair in read_pairs(path)]
