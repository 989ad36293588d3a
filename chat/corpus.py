"""A release's stored pairs, and the one row mask that every candidate source obeys."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..storage.arrays import read_arrays
from ..storage.cache import File, checked_paths
from ..storage.pairs import text_hash
from ..storage.released_pairs import RELEASED_SCHEMA, SHEET
from ..text.normalize import fingerprint
from ..text.safety import block_form
from .search.selection import Selection

GAP = b"\xff"  # between the words of a stored text; UTF-8 never holds this byte
INDEXED = ("index/rows.arrow", "index/context.arrow", "index/response.arrow")
WORDS_AT_ONCE = 2000  # blocked words in one pattern, which RE2 must fit in its memory


def question_key(text: str) -> int:
    """Equal for texts that differ only in punctuation and the like."""
    return int(text_hash(fingerprint(text)), 16)


def texts_of(stored: pa.Array) -> list[str]:
    return [text.replace(GAP, b"").decode() for text in stored.to_pylist()]


def words_of(stored: pa.Array) -> list[list[str]]:
    return [text.decode(errors="surrogateescape").split("\udcff") for text in stored.to_pylist()]


def block_forms(replies: Sequence[str]) -> pa.Array:
    return pa.array(map(block_form, replies), pa.large_string())


class Corpus:
    """Rows are pairs. Distinct contexts, and distinct replies, are numbered as first met.

    A text is its words joined. Curated rows, which come first, also keep their replies verbatim.
    Those of the `sheet` are in no index, and their texts have the number -1.
    """

    def __init__(
        self, rows: Path, contexts: Path, replies: Path, sheet: Path | None = None
    ) -> None:
        self.sheet = pq.ParquetFile(sheet).read() if sheet else RELEASED_SCHEMA.empty_table()
        self.start = len(self.sheet)  # the first of the indexed rows
        self.labels = read_arrays(rows)
        self.sides = {"context": read_arrays(contexts), "response": read_arrays(replies)}
        self.context_ids, self.reply_ids = (
            np.insert(side["ids"].to_numpy(), 0, [-1] * self.start) for side in self.sides.values()
        )
        curated = self.labels["curated"].to_numpy(zero_copy_only=False)
        self.curated = np.insert(curated, 0, [True] * self.start)

    @classmethod
    def of(cls, files: Mapping[str, File]) -> "Corpus":
        """The corpus in a release's files."""
        return cls(*checked_paths([files[name] for name in (*INDEXED, SHEET) if name in files]))

    def __len__(self) -> int:
        return len(self.curated)

    @cached_property
    def sheet_keys(self) -> np.ndarray:
        questions = map("".join, self.sheet["context_words"].to_pylist())
        return np.fromiter(map(question_key, questions), np.uint64)

    @cached_property
    def keys(self) -> np.ndarray:
        """Each row's `question_key`."""
        return np.concatenate([self.sheet_keys, self.sides["context"]["keys"].to_numpy()])

    def value(self, column: str, row: int) -> Any:
        return self.values([row], column)[0][0]

    def values(self, rows: Sequence[int] | np.ndarray, *columns: str) -> list[list[Any]]:
        """`context`, `response`, their `_words`, `curated`, `part` or `thread_id`."""
        places = np.asarray(rows, dtype=np.int64) - self.start
        found = [self.indexed(name, np.maximum(places, 0)) for name in columns]
        for at in np.flatnonzero(places < 0).tolist():
            for name, values in zip(columns, found, strict=True):
                values[at] = self.sheet[name][rows[at]].as_py()
        return found

    def indexed(self, name: str, places: np.ndarray) -> list[Any]:
        """A column's values at these places among the indexed rows."""
        if name in self.labels:
            return self.labels[name].take(places).to_pylist()
        side = name.removesuffix("_words")
        stored = self.sides[side]["texts"].take(self.sides[side]["ids"].to_numpy()[places])
        if name != side:
            return words_of(stored)
        texts, verbatim = texts_of(stored), self.labels["curated_replies"]
        for at in np.flatnonzero(places < len(verbatim)) if side == "response" else ():
            texts[at] = verbatim[places[at]].as_py()
        return texts

    def rows_with(self, column: str, values: Collection[str]) -> np.ndarray:
        wanted = pa.array(list(values), pa.string())
        found = (pc.is_in(labels[column], wanted) for labels in (self.sheet, self.labels))
        return np.concatenate([each.to_numpy(zero_copy_only=False) for each in found])

    def rows_keyed(self, key: int) -> np.ndarray:
        keys, by_key = (self.sides["context"][name].to_numpy() for name in ("keys", "by_key"))
        first = keys.searchsorted(np.uint64(key), "left", by_key)
        places = by_key[first : keys.searchsorted(np.uint64(key), "right", by_key)]
        return np.concatenate([np.flatnonzero(self.sheet_keys == key), self.start + places])

    def replies_holding(self, words: Sequence[str]) -> np.ndarray:
        """For each row, `holds_any` of its reply."""
        held = holding(self.sides["response"]["block_forms"], words)[self.reply_ids]
        answers = block_forms(self.sheet["response"].to_pylist())
        answers = pa.concat_arrays([answers, self.labels["curated_block_forms"]])
        held[self.curated] = holding(answers, words)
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
    rows = np.flatnonzero(allowed & (ids >= 0)).astype(np.uint32)
    result = np.full(ids.max() + 1, -1, dtype=np.int32)
    np.minimum.at(result.view(np.uint32), ids[rows], rows)  # unsigned, -1 is the largest
    return result
