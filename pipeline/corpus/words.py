"""Segmented texts as arrays, so that Python handles each distinct word and not each occurrence."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...storage.cache import File
from ...storage.pairs import row_groups
from ...text.terms import grade, hit_stop_words

WORDS = ["context_words", "response_words"]


class Words(NamedTuple):
    distinct: list[str]
    codes: np.ndarray  # [words], places in `distinct`
    offsets: np.ndarray  # [texts + 1], places in `codes`

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Words":
        texts = column.combine_chunks()
        encoded, offsets = texts.flatten().dictionary_encode(), texts.offsets.to_numpy()
        return cls(encoded.dictionary.to_pylist(), encoded.indices.to_numpy(), offsets - offsets[0])

    def terms(self, with_stop_words: bool = False) -> "Words":
        """The `terms` of each text, five times as fast as calling that for each."""
        stop_words = frozenset() if with_stop_words else hit_stop_words()
        grades = np.array([grade(word, stop_words) for word in self.distinct], np.int8)[self.codes]
        lengths = np.diff(self.offsets)
        best = np.minimum.reduceat(grades, self.offsets[:-1][lengths > 0])
        stays = grades == np.repeat(best, lengths[lengths > 0])
        offsets = np.r_[0, np.cumsum(stays)][self.offsets]
        return Words([word.lower() for word in self.distinct], self.codes[stays], offsets)

    def add_to(self, counts: Counter[str]) -> None:
        """Every distinct word becomes a key, in order, even if it does not occur."""
        found = np.bincount(self.codes, minlength=len(self.distinct)).tolist()
        for word, count in zip(self.distinct, found, strict=True):
            counts[word] += count


def words_in(path: Path, columns: Sequence[str] = WORDS) -> Iterator[Words]:
    """A split file's texts, a row group and a column at a time."""
    for group in row_groups(path, columns):
        yield from map(Words.of, group.columns)


def count_words(path: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for words in words_in(path):
        words.add_to(counts)
    return counts


def save_counts(counts: Mapping[str, int], path: Path) -> None:
    words = [word for word, count in counts.items() if count]
    pq.write_table(pa.table({"word": words, "count": [counts[word] for word in words]}), path)


def load_counts(file: File) -> dict[str, int]:
    return dict(zip(*pq.read_table(file.checked()).to_pydict().values(), strict=True))
