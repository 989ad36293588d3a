"""A release's stored pairs, and the one row mask that every candidate source obeys."""

from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..storage.pairs import thread_id_of
from ..text.normalize import fingerprint
from ..text.safety import holds_any


def question_key(text: str) -> int:
    """Equal for texts that differ only in punctuation and the like."""
    return int(thread_id_of(fingerprint(text) or text), 16)


class Corpus:
    """Rows are pairs. Distinct contexts, and distinct replies, are numbered as first met."""

    def __init__(self, path: Path) -> None:
        self.table = pq.read_table(path).combine_chunks()
        self.context_ids = self.table["context_id"].to_numpy()
        self.reply_ids = self.table["reply_id"].to_numpy()
        self.keys = self.table["key"].to_numpy()
        self.curated = self.table["curated"].to_numpy()

    def __len__(self) -> int:
        return len(self.table)

    def value(self, column: str, row: int) -> Any:
        return self.table[column][row].as_py()

    def values(self, rows: Sequence[int], *columns: str) -> list[list[Any]]:
        indices = pa.array(rows, pa.int64())
        return [self.table[column].take(indices).to_pylist() for column in columns]

    def rows_with(self, column: str, values: Collection[str]) -> np.ndarray:
        return pc.is_in(self.table[column], pa.array(list(values), pa.string())).to_numpy()

    def replies_holding(self, words: Sequence[str]) -> np.ndarray:
        if not words:
            return np.zeros(len(self), dtype=bool)
        replies = self.table["response"].to_pylist()
        return np.array([holds_any(reply, words) for reply in replies], dtype=bool)


class Visible:
    """The rows under a mask, and the contexts and replies that have such a row."""

    def __init__(self, corpus: Corpus, rows: np.ndarray) -> None:
        self.corpus = corpus
        self.rows = rows
        self.row_of_context = first_rows(corpus.context_ids, rows)
        self.row_of_reply = first_rows(corpus.reply_ids, rows)
        self.contexts = self.row_of_context >= 0
        self.replies = self.row_of_reply >= 0

    @cached_property
    def curated(self) -> "Visible":
        return Visible(self.corpus, self.rows & self.corpus.curated)

    @cached_property
    def ordinary(self) -> "Visible":
        return Visible(self.corpus, self.rows & ~self.corpus.curated)

    def rows_of_context(self, context_id: int) -> list[int]:
        return np.flatnonzero((self.corpus.context_ids == context_id) & self.rows).tolist()

    def rows_asking(self, text: str) -> list[int]:
        """Rows whose whole context is this text or, failing that, differs only in punctuation."""
        same_key = self.corpus.keys == np.uint64(question_key(text))
        rows = np.flatnonzero(same_key & self.rows).tolist()
        return [row for row in rows if self.corpus.value("context", row) == text] or rows


def first_rows(ids: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """For each id its first allowed row, or -1."""
    rows = np.flatnonzero(allowed)
    found, first = np.unique(ids[rows], return_index=True)
    result = np.full(ids.max() + 1, -1)
    result[found] = rows[first]
    return result
