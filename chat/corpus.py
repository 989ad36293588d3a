"""A release's stored pairs, and the one row mask that every candidate source obeys."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..storage.arrays import read_arrays
from ..storage.pairs import text_hash
from ..text.normalize import fingerprint
from ..text.safety import block_form
from .search.selection import Selection

GAP = b"\xff"  # between the words of a stored text; UTF-8 never holds this byte
WORDS_AT_ONCE = 2000  # blocked words in one pattern, which RE2 must fit in its memory


def question_key(text: str) -> int:
    """Equal for texts that differ only in punctuation and the like."""
    return int(text_hash(fingerprint(text)), 16)


def texts_of(stored: pa.Array) -> list[str]:
    return [text.replace(GAP, b"").decode() for text in stored.to_pylist()]


def words_of(stored: pa.Array) -> list[list[str]]:
    return [text.decode(errors="surrogateescape").split("\udcff") for text in stored.to_pylist()]


class Corpus:
    """Rows are pairs. Distinct contexts, and distinct replies, are numbered as first met.

    A text is its words joined. Curated rows, which come first, also keep their replies verbatim.
    """

    def __init__(self, rows: Path, contexts: Path, replies: Path) -> None:
        self.labels = read_arrays(rows)
        self.sides = {"context": read_arrays(contexts), "response": read_arrays(replies)}
        self.ids = {side: arrays["ids"].to_numpy() for side, arrays in self.sides.items()}
        self.context_ids, self.reply_ids = self.ids.values()
        self.keys, self.by_key = (self.sides["context"][n].to_numpy() for n in ("keys", "by_key"))
        self.curated = self.labels["curated"].to_numpy(zero_copy_only=False)

    def __len__(self) -> int:
        return len(self.curated)

    def value(self, column: str, row: int) -> Any:
        return self.values([row], column)[0][0]

    def values(self, rows: Sequence[int] | np.ndarray, *columns: str) -> list[list[Any]]:
        """`context`, `response`, their `_words`, `curated`, `part` or `thread_id`."""
        indices = np.asarray(rows, dtype=np.int64)
        return [self.column(name, indices) for name in columns]

    def column(self, name: str, rows: np.ndarray) -> list[Any]:
        if name in self.labels:
            return self.labels[name].take(rows).to_pylist()
        side = name.removesuffix("_words")
        stored = self.sides[side]["texts"].take(self.ids[side][rows])
        if name != side:
            return words_of(stored)
        texts, verbatim = texts_of(stored), self.labels["curated_replies"]
        for at in np.flatnonzero(rows < len(verbatim)) if side == "response" else ():
            texts[at] = verbatim[rows[at]].as_py()
        return texts

    def rows_with(self, column: str, values: Collection[str]) -> np.ndarray:
        found = pc.is_in(self.labels[column], pa.array(list(values), pa.string()))
        return found.to_numpy(zero_copy_only=False)

    def rows_keyed(self, key: int) -> np.ndarray:
        first = self.keys.searchsorted(np.uint64(key), "left", self.by_key)
        return self.by_key[first : self.keys.searchsorted(np.uint64(key), "right", self.by_key)]

    def replies_holding(self, words: Sequence[str]) -> np.ndarray:
        """For each row, `holds_any` of its reply."""
        held = holding(self.sides["response"]["block_forms"], words)[self.reply_ids]
        held[self.curated] = holding(self.labels["curated_block_forms"], words)
        return held


def holding(forms: pa.Array, words: Sequence[str]) -> np.ndarray:
    held = np.zeros(len(forms), dtype=bool)
    for start in range(0, len(words), WORDS_AT_ONCE):
        escaped = (re.escape(block_form(word)) for word in words[start : start + WORDS_AT_ONCE])
        held |= np.asarray(pc.match_substring_regex(forms, "|".join(escaped)))
    return held


class Visible:
    """The rows under a mask, and the contexts and replies that have such a row."""

    def __init__(self, corpus: Corpus, rows: np.ndarray) -> None:
        self.corpus = corpus
        self.rows = rows
        self.count = int(np.count_nonzero(rows))
        self.row_of_context = first_rows(corpus.context_ids, rows)
        self.row_of_reply = first_rows(corpus.reply_ids, rows)
        self.contexts = Selection(self.row_of_context >= 0)
        self.replies = Selection(self.row_of_reply >= 0)

    @cached_property
    def ordinary(self) -> "Visible":
        """Without the curated rows, which only triage may serve."""
        return Visible(self.corpus, self.rows & ~self.corpus.curated)

    def rows_keyed(self, key: int) -> np.ndarray:
        rows = self.corpus.rows_keyed(key)
        return rows[self.rows[rows]]

    def rows_asking(self, text: str) -> list[int]:
        """Rows whose whole context is this text or, failing that, differs only in punctuation."""
        if not self.count or not (rows := self.rows_keyed(question_key(text)).tolist()):
            return []
        (contexts,) = self.corpus.values(rows, "context")
        return [row for row, context in zip(rows, contexts, strict=True) if context == text] or rows


def first_rows(ids: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """For each id its first allowed row, or -1."""
    rows = np.flatnonzero(allowed).astype(np.uint32)
    result = np.full(ids.max() + 1, -1, dtype=np.int32)
    np.minimum.at(result.view(np.uint32), ids[rows], rows)  # unsigned, -1 is the largest
    return result
