"""TF-IDF weights and cosines, worked out on arrays of numbered terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from xxhash import xxh3_64_intdigest

Text = TypeVar("Text")

LETTER_BITS, KEY_BITS, TEXT_BITS = 21, 48, 16  # a key and a text's number sort as one integer
MAX_TEXTS = 2**TEXT_BITS
HASHED = 1 << (KEY_BITS - 1)


def term_key(term: str) -> int:
    """A term's number: its code points if it has one or two, or else a hash."""
    if len(term) == 1:
        return ord(term)
    if len(term) == 2:
        return (ord(term[0]) + 1) << LETTER_BITS | ord(term[1])
    return HASHED | xxh3_64_intdigest(term.encode(errors="surrogatepass")) % HASHED


def term_keys(terms: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(term_key, terms), np.int64, len(terms))


class Occurrences(NamedTuple):
    """The terms of up to `MAX_TEXTS` texts, ordered by term and then by text."""

    keys: np.ndarray
    texts: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, texts: np.ndarray) -> "Occurrences":
        both = (keys << TEXT_BITS | texts).view(np.uint64)
        both.sort()
        return cls((both >> TEXT_BITS).view(np.int64), (both & (MAX_TEXTS - 1)).view(np.int64))

    @classmethod
    def of_terms(cls, texts: Sequence[Sequence[str]]) -> "Occurrences":
        keys = term_keys([term for terms in texts for term in terms])
        return cls.of(keys, np.repeat(np.arange(len(texts)), [*map(len, texts)]))

    @classmethod
    def of_grams(cls, texts: Sequence[str]) -> "Occurrences":
        """The `character_grams` of each text, found without making a string of each."""
        lowered = [text.lower() for text in texts]
        points = np.frombuffer("".join(lowered).encode("utf-32-le", "surrogatepass"), "<u4")
        owners = np.repeat(np.arange(len(texts)), [*map(len, lowered)])
        kept = np.strings.isalnum(points.view("<U1"))
        kept |= (np.bincount(owners[kept], minlength=len(texts)) == 0)[owners]
        letters, owners = points[kept].astype(np.int64), owners[kept]
        firsts = np.flatnonzero(owners[1:] == owners[:-1])
        pairs = (letters[firsts] + 1) << LETTER_BITS | letters[firsts + 1]
        return cls.of(np.concatenate([letters, pairs]), np.concatenate([owners, owners[firsts]]))

    def counted(self) -> tuple["Occurrences", np.ndarray]:
        """Each term once for each text, and how often the text has it."""
        starts, counts = runs(self.keys << TEXT_BITS | self.texts)
        return Occurrences(self.keys[starts], self.texts[starts]), counts


def runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal values starts, and its length."""
    changes = np.ones(len(values) + 1, dtype=bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    edges = np.flatnonzero(changes)
    return edges[:-1], edges[1:] - edges[:-1]


class Vector(NamedTuple):
    """A text's TF-IDF vector, of unit length."""

    keys: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class TfIdf:
    """The document frequencies of a corpus, and the weights that they give to any text."""

    documents: int
    keys: np.ndarray  # sorted
    frequencies: np.ndarray  # how many documents hold each key

    def places(self, keys: np.ndarray) -> np.ndarray:
        """Where each key is in `self.keys`, or -1."""
        at = self.keys.searchsorted(keys)
        return np.where(self.keys.take(at, mode="clip") == keys, at, -1)

    def idf(self, places: np.ndarray) -> np.ndarray:
        """Smoothed inverse document frequencies. An unseen term counts as the rarest kind."""
        return np.log((1 + self.documents) / (1 + self.frequencies[places] * (places >= 0))) + 1

    def weights(self, found: Occurrences, texts: int) -> tuple[Occurrences, np.ndarray, np.ndarray]:
        """Each term once for each text, its weight in the text's unit vector, and their lengths."""
        distinct, counts = found.counted()
        starts, sizes = runs(distinct.keys)
        weights = counts * np.repeat(self.idf(self.places(distinct.keys[starts])), sizes)
        lengths = np.sqrt(np.bincount(distinct.texts, weights**2, texts))
        return distinct, weights / lengths[distinct.texts], lengths

    def vector(self, terms: Sequence[str]) -> Vector:
        distinct, weights, _ = self.weights(Occurrences.of_terms([terms]), 1)
        return Vector(distinct.keys, weights)

    def cosines(
        self, query: Text, texts: Sequence[Text], find: Callable[[list[Text]], Occurrences]
    ) -> np.ndarray:
        """The cosine between the query and each text. `find` is `of_terms` or `of_grams`."""
        if len(texts) >= MAX_TEXTS:
            halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
            return np.concatenate([self.cosines(query, half, find) for half in halves])
        distinct, weights, _ = self.weights(find([query, *texts]), 1 + len(texts))
        starts, sizes = runs(distinct.keys)
        # The query is text 0, so it is the first under each term that it has.
        asked = np.repeat(weights[starts] * (distinct.texts[starts] == 0), sizes)
        # Rounded, so that equal similarities tie whatever the order of their terms.
        return np.bincount(distinct.texts, weights * asked, 1 + len(texts))[1:].round(9)
