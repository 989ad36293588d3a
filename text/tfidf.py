"""TF-IDF vectors: one text's as a dictionary, and many texts' as arrays of numbered terms."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

Vector = dict[str, float]

LETTER_BITS, KEY_BITS, TEXT_BITS = 21, 48, 16  # a key and a text's number sort as one integer
MAX_TEXTS = 2**TEXT_BITS
HASHED = 1 << (KEY_BITS - 1)
REMEMBERED = 200_000  # terms whose IDF is at hand


def term_key(term: str) -> int:
    """A term's number: its code points if it has one or two, or else a hash."""
    if len(term) == 1:
        return ord(term)
    if len(term) == 2:
        return (ord(term[0]) + 1) << LETTER_BITS | ord(term[1])
    return HASHED | xxh3_64_intdigest(term.encode(errors="surrogatepass")) % HASHED


def term_keys(terms: Sequence[str] | Mapping[str, float]) -> np.ndarray:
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
    def of_grams(cls, texts: Sequence[str]) -> "Occurrences":
        """The `character_grams` of each text."""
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


class TfIdf:
    def __init__(self, documents: int, keys: np.ndarray, frequencies: np.ndarray) -> None:
        """`keys` are sorted, and `frequencies` says how many documents hold each."""
        self.documents, self.keys, self.frequencies = documents, keys, frequencies
        self.remembered: dict[str, float] = {}

    def places(self, keys: np.ndarray) -> np.ndarray:
        """Where each key is in `self.keys`, or -1."""
        at = self.keys.searchsorted(keys)
        return np.where(self.keys.take(at, mode="clip") == keys, at, -1)

    def idf(self, places: np.ndarray) -> np.ndarray:
        """A term that training never saw counts as the rarest kind."""
        return np.log((1 + self.documents) / (1 + self.frequencies[places] * (places >= 0))) + 1

    def vector(self, terms: Sequence[str]) -> Vector:
        """Of unit length."""
        if len(self.remembered) > REMEMBERED:
            self.remembered = {}
        known = self.remembered  # another thread may replace it meanwhile
        if new := [term for term in terms if term not in known]:
            known.update(zip(new, self.idf(self.places(term_keys(new))).tolist(), strict=True))
        vector: Vector = {}
        for term in terms:
            vector[term] = vector.get(term, 0) + known[term]
        length = math.hypot(*vector.values())
        return {term: weight / length for term, weight in vector.items()}

    def weights(self, found: Occurrences) -> tuple[Occurrences, np.ndarray]:
        """Each term once for each text, and its weight before the text is given unit length."""
        distinct, counts = found.counted()
        starts, sizes = runs(distinct.keys)
        return distinct, counts * np.repeat(self.idf(self.places(distinct.keys[starts])), sizes)

    def gram_cosines(self, query: str, texts: Sequence[str]) -> np.ndarray:
        """The cosine between the query's `character_grams` and each text's."""
        found, weights = self.weights(Occurrences.of_grams([query, *texts]))
        starts, sizes = runs(found.keys)
        # The query is text 0, so it is the first under each term that it has.
        asked = np.repeat(weights[starts] * (found.texts[starts] == 0), sizes)
        dots, squares = (
            np.bincount(found.texts, weights * other, len(texts) + 1) for other in (asked, weights)
        )
        return dots[1:] / np.sqrt(squares[0] * squares[1:]).clip(min=1e-12)


def cosine(one: Vector, other: Vector) -> float:
    # Rounded, so that equal similarities tie whatever the order of their terms.
    return round(math.fsum(weight * other.get(term, 0) for term, weight in one.items()), 9)
