"""Nearest-neighbour search among unit vectors.

A quick pass makes a shortlist, which is then scored in floating point.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from ...models.int8 import Products, to_bytes
from .codes import lengths, unit
from .selection import EXACT_ITEMS, Hits, Selection, kth_at_least, nearest
from .shortlists import Shortlister

AT_ONCE = 32  # queries whose products stay in the processor's cache


class Scan:
    """Shortlists that are sure to hold the k nearest of these items."""

    def __init__(self, codes: np.ndarray, items: np.ndarray) -> None:
        self.products, self.items, self.scales = Products(codes), items, 1 / lengths(codes)

    def shortlists(self, queries: np.ndarray, k: int) -> Iterator[np.ndarray]:
        codes, steps = (part.numpy() for part in to_bytes(torch.from_numpy(queries)))
        # Rounding a query moves no score by more than the length of what is rounded off.
        slacks = 2 * np.linalg.norm(queries / steps[:, None] - codes, axis=1) + 0.01
        for start in range(0, len(queries), AT_ONCE):
            for at, products in enumerate(self.products(codes[start : start + AT_ONCE]), start):
                scores = np.multiply(products, self.scales, dtype=np.float32)
                yield self.items[np.flatnonzero(scores >= kth_at_least(scores, k) - slacks[at])]


class DenseIndex:
    """The stored vectors of contexts or replies, and their search."""

    def __init__(self, codes: np.ndarray, shortlister: Shortlister) -> None:
        self.codes, self.shortlister = codes, shortlister

    def search(self, queries: np.ndarray, k: int, allowed: Selection) -> list[Hits]:
        if not k or not allowed.count:
            return [[] for _ in queries]
        if is_narrow(allowed):
            shortlists = allowed.once(self.scan).shortlists(queries, k)
        else:
            shortlists = self.shortlister.shortlists(queries, k, allowed)
        return [best(self.codes, *each, k) for each in zip(queries, shortlists, strict=True)]

    def scan(self, allowed: Selection) -> Scan:
        return Scan(self.codes[allowed.items], allowed.items)

    def vectors(self, items: Sequence[int] | np.ndarray) -> np.ndarray:
        return unit(self.codes.take(np.asarray(items, dtype=np.int64), axis=0))


def best(codes: np.ndarray, query: np.ndarray, items: np.ndarray, k: int) -> Hits:
    """The k nearest of these items.

    FAISS's refine index cannot divide by a code's length, so it would need a second copy of the
    vectors: at each start, half a second's work for a million of them.
    """
    rows = codes.take(items, axis=0).astype(np.float32)
    # Unlike BLAS, einsum rounds every row alike, so equal vectors tie.
    return nearest(items, np.einsum("nd,d->n", rows, query) / lengths(rows), k)


def is_narrow(allowed: Selection) -> bool:
    """Whether the items are so few that a copy of them is scanned."""
    return allowed.count <= EXACT_ITEMS and allowed.share <= 0.5
