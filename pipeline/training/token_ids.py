"""The token ids of a whole file: what `chat/tokens.py` gives for each text, worked out on arrays.

Its tests hold the two equal.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal

import numpy as np

from ...chat.tokens import MAX_CONTEXT, MAX_REPLY, RANKER_TOKENS, ranker_tokens
from ...models.sequences import END, START, UNKNOWN, Sequences
from ...text.vocabulary import Vocabulary
from ..corpus.words import MEMO_WORDS, Words, words_in


@dataclass(frozen=True)
class Reading:
    """How a network reads a text."""

    limit: int  # tokens, without the marks
    marks: Literal["none", "end if whole", "both"] = "none"
    only_terms: bool = False
    tokens: Callable[[list[str]], list[str]] = list  # must treat each word on its own


RETRIEVER = Reading(MAX_CONTEXT, only_terms=True)
CONTEXT = Reading(MAX_CONTEXT)
REPLY = Reading(MAX_REPLY, "end if whole")
RANKER = Reading(RANKER_TOKENS - 2, "both", tokens=ranker_tokens)


def encode_file(
    path: Path, column: str, reading: Reading, vocabulary: Vocabulary, scratch: Path
) -> Sequences:
    """The ids lie in a nameless file in the folder `scratch`, for as long as they are used."""

    @lru_cache(MEMO_WORDS)
    def ids_of(word: str) -> list[int]:
        tokens = reading.tokens([word])
        return vocabulary.encode(tokens) if tokens else []

    lengths = [np.zeros(1, np.int32)]
    with TemporaryFile(dir=scratch) as file:
        for words in words_in(path, [column]):
            part = encode(words.terms() if reading.only_terms else words, ids_of, reading)
            file.write(part.ids.data)
            lengths.append(part.lengths.astype(np.int32))
        file.flush()
        ids = np.memmap(file, np.int32, "r") if file.tell() else np.empty(0, np.int32)
    return Sequences(ids, np.cumsum(np.concatenate(lengths), dtype=np.int64))


def encode(words: Words, ids_of: Callable[[str], list[int]], reading: Reading) -> Sequences:
    spellings = Sequences.of(map(ids_of, words.distinct))
    sizes = spellings.lengths[words.codes]
    uncut = spellings.ids[spans(spellings.offsets[words.codes], sizes)]
    bounds = np.r_[0, np.cumsum(sizes)][words.offsets]  # of each text in `uncut`
    whole = np.diff(bounds)
    kept = np.minimum(whole, reading.limit)
    opens = np.full(len(whole), reading.marks == "both")
    closes = whole <= reading.limit if reading.marks == "end if whole" else opens
    offsets = np.r_[0, np.cumsum(opens + np.maximum(kept, 1) + closes)]
    ids = np.full(offsets[-1], UNKNOWN, np.int32)  # which stays where a text has no token
    ids[spans(offsets[:-1] + opens, kept)] = uncut[spans(bounds[:-1], kept)]
    ids[offsets[:-1][opens]] = START
    ids[offsets[1:][closes] - 1] = END
    return Sequences(ids, offsets)


def spans(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The ranges of these starts and sizes, one after another."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
