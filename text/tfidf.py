"""TF-IDF vectors, as sparse dictionaries."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

Vector = dict[str, float]


@dataclass(frozen=True)
class TfIdf:
    documents: int
    frequencies: Mapping[str, int]  # how many documents hold each term

    @classmethod
    def fit(cls, documents: Iterable[Sequence[str]]) -> "TfIdf":
        count, frequencies = 0, Counter[str]()
        for terms in documents:
            count += 1
            frequencies.update(dict.fromkeys(terms, 1).keys())
        return cls(count, frequencies)

    def vector(self, terms: Sequence[str]) -> Vector:
        """Of unit length. A term that training never saw counts as the rarest kind."""
        vector: Vector = {}
        for term in terms:
            idf = math.log((1 + self.documents) / (1 + self.frequencies.get(term, 0))) + 1
            vector[term] = vector.get(term, 0) + idf
        length = math.hypot(*vector.values())
        return {term: weight / length for term, weight in vector.items()}


def cosine(one: Vector, other: Vector) -> float:
    # Rounded, so that equal similarities tie whatever the order of their terms.
    return round(math.fsum(weight * other.get(term, 0) for term, weight in one.items()), 9)
