"""A release's pairs. The sheet has a file of its own, so that editing it changes no other.

The rows of a release are those of `SHEET` and then those of `PAIRS`, and curated ones come first.
`PAIRS` is what is indexed. It holds curated rows only in format version 1, or for want of others.
"""

from collections.abc import Iterable, Mapping
from itertools import chain, takewhile
from pathlib import Path

import pyarrow as pa

from .cache import File
from .pairs import SEGMENTED_SCHEMA, group_writer, row_groups

SHEET, PAIRS = "curated.parquet", "pairs.parquet"
COLUMNS = (
    *("context", "response", "source", "thread_id", "author_hash"),
    *("context_words", "response_words"),
)
RELEASED_SCHEMA = pa.schema(
    [*map(SEGMENTED_SCHEMA.field, COLUMNS), ("part", pa.string()), ("curated", pa.bool_())]
)


def pair_files(files: Mapping[str, File]) -> list[File]:
    """Those of a release's files that hold its rows, in their order."""
    return [files[name] for name in (SHEET, PAIRS) if name in files]


def write_released(groups: Iterable[pa.Table], path: Path) -> None:
    with group_writer(path, RELEASED_SCHEMA) as append:
        for group in groups:
            append(group)


def read_sheet(files: Iterable[File]) -> tuple[list[str], list[str]]:
    """The curated questions and answers of some `pair_files`, as written."""
    columns = ["context", "response", "curated"]
    groups = chain.from_iterable(row_groups(file.checked(), columns) for file in files)
    own = takewhile(len, (group.filter(group["curated"]) for group in groups))
    rows = [row for group in own for row in group.to_pylist()]
    return [row["context"] for row in rows], [row["response"] for row in rows]
