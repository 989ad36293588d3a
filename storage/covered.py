"""Which rows of a file of pairs have been forgotten."""

from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .forgotten import Forgotten
from .sieve import Sieve

Row = dict[str, Any]

TEXTS = ["context", "response", "history"]
IDS = {"thread_id": "posts", "author_hash": "authors", "post_author_hash": "authors"}


def covered_rows(
    files: Iterable[Path | IO[bytes]], forgotten: Forgotten, is_clean: bool = False
) -> np.ndarray:
    """For each row, whether it must go. Curated rows skip cleaning, whatever `is_clean` says."""
    sieve, found = Sieve(forgotten) if is_clean else None, [np.empty(0, bool)]
    for pairs in map(pq.ParquetFile, files):
        columns = [name for name in pairs.schema_arrow.names if name in (*TEXTS, *IDS, "curated")]
        for number in range(pairs.num_row_groups):
            group = pairs.read_row_group(number, columns)
            found.append(rows := covered_in(group, forgotten, sieve))
            if sieve and "curated" in columns and (curated := group["curated"].to_numpy()).any():
                rows[curated] = covered_in(group.filter(curated), forgotten, None)
    return np.concatenate(found)


def covered_in(pairs: pa.Table, forgotten: Forgotten, sieve: Sieve | None) -> np.ndarray:
    """`Forgotten.covers` for each row, by each distinct value. A sieve takes them as clean."""

    def are_held(texts: list[str]) -> np.ndarray:
        held = sieve(texts) if sieve else np.ones(len(texts), bool)
        held[held] = [forgotten.holds(text, bool(sieve)) for text in compress(texts, held)]
        return held

    found = np.zeros(len(pairs), bool)
    for name in pairs.column_names:
        values, rows = pairs[name].combine_chunks(), np.arange(len(pairs))
        if name == "history":
            values, rows = pc.list_flatten(values), pc.list_parent_indices(values).to_numpy()
        if name in TEXTS or (name in IDS and forgotten.sets[IDS[name]]):
            encoded = values.fill_null("").dictionary_encode()
            distinct = encoded.dictionary.to_pylist()
            if name in TEXTS:
                covered = are_held(distinct)
            else:
                covered = np.array([forgotten.lists(IDS[name], each) for each in distinct], bool)
            found[rows[covered[encoded.indices]]] = True
    return found
