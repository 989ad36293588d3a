"""The Parquet files of crawled pairs. Arrow is imported late: most crawls never fill a shard."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from ..storage.errors import UserError
from ..storage.files import atomic
from ..storage.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa

SHARD_PAIRS = 5000


class Row(TypedDict):
    """A crawled pair."""

    context: str
    response: str
    thread_id: str
    author_hash: str  # of the comment's author
    post_author_hash: str
    floor: int
    found: str  # floor_1, first_usable, lowest_visible, or later for a post's further comments
    created: int | None  # when the post was written, in Unix seconds


def next_name(names: Sequence[str]) -> str:
    numbers = [int(stem) for name in names if (stem := Path(name).stem).isdecimal()]
    return f"{max(numbers, default=0) + 1:08}.parquet"


def write(workspace: Workspace, name: str, rows: Sequence[Row]) -> None:
    """Write a new shard durably. One that already has this name is left as it is."""
    import pyarrow as pa

    from ..storage.pairs import PAIR_SCHEMA

    path = workspace.crawl / "pairs" / name
    for unfinished in path.parent.glob(f".{name}.*.tmp"):
        unfinished.unlink()
    if not path.exists():
        extra = [
            ("post_author_hash", pa.string()),
            ("floor", pa.int32()),
            ("found", pa.string()),
            ("created", pa.int64()),
        ]
        pairs = [{**row, "source": "weibo", "history": []} for row in rows]
        replace(path, pa.Table.from_pylist(pairs, pa.schema([*PAIR_SCHEMA, *extra])))
    # The new name must survive a power cut before the only other copy of the rows is deleted.
    if os.name == "posix":  # Windows cannot open a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def posts_in(path: Path) -> list[str]:
    return read(path)["thread_id"].to_pylist()


def replace(path: Path, table: "pa.Table") -> None:
    """Write the table as this shard, whole or not at all."""
    import pyarrow.parquet as pq

    with atomic(path) as scratch:
        pq.write_table(table, scratch, write_page_checksum=True)


def read(path: Path) -> "pa.Table":
    """A shard, verified by its own page checksums, since no manifest covers it."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return pq.read_table(path, page_checksum_verification=True)
    except (pa.ArrowException, OSError):
        raise UserError(
            f"The crawled pairs in {path} are damaged. "
            "Restore the file from a backup, or move it away to go on without them."
        ) from None
