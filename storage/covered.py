"""Which rows of a file of pairs have been forgotten."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from .forgotten import Forgotten

Row = dict[str, Any]

TEXTS = ["context", "response", "history"]
IDS = ["thread_id", "author_hash", "post_author_hash"]


def rows_of(pairs: pq.ParquetFile, columns: list[str]) -> Iterator[Row]:
    """Each row, with those of the columns that the file has."""
    present = [name for name in columns if name in pairs.schema_arrow.names]
    for batch in pairs.iter_batches(columns=present):
        yield from batch.to_pylist()


def covered_rows(pairs: pq.ParquetFile, forgotten: Forgotten, is_clean: bool = False) -> np.ndarray:
    """For each row, whether it must go. Curated rows skip cleaning, whatever `is_clean` says."""
    rows = rows_of(pairs, [*TEXTS, *IDS, "curated"])
    return np.fromiter(
        (forgotten.covers(row, is_clean and not row.get("curated")) for row in rows), bool
    )
