"""What dense and lexical search have in common.

Each takes the `Selection` of items that may be found, and returns fewer than k when fewer qualify.
A query's hits do not depend on the other queries of its batch.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

Hits = list[tuple[int, float]]  # item and cosine, nearest first
T = TypeVar("T")

EXACT_ITEMS = 100_000  # up to which every item is scored
GROUPS = 1024


class Selection:
    """A mask over an index's items, with what searches derive from it once, not for each query."""

    def __init__(self, mask: np.ndarray) -> None:
        self.mask = mask
        self.count = int(np.count_nonzero(mask))
        self.share = self.count / len(mask)
        self.derived: dict[Callable, Any] = {}

    @cached_property
    def items(self) -> np.ndarray:
        return np.flatnonzero(self.mask)

    def once(self, derive: Callable[["Selection"], T]) -> T:
        if derive not in self.derived:
            self.derived[derive] = derive(self)
        return self.derived[derive]


def kth_at_least(scores: np.ndarray, k: int) -> float:
    """A little under the kth best score, much sooner than selecting it."""
    groups = min(len(scores), max(GROUPS, 4 * k))
    best = scores[: len(scores) // groups * groups].reshape(-1, groups).max(axis=0)
    return float(np.partition(best, -k)[-k]) if len(best) >= k else -np.inf


def nearest(items: np.ndarray, scores: np.ndarray, k: int) -> Hits:
    """The k best. Of equals, the item stored first."""
    order = np.lexsort((items, -scores))[:k]
    return list(zip(items[order].tolist(), scores[order].tolist(), strict=True))
