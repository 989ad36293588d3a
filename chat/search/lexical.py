"""Search by TF-IDF cosine, in posting lists.

Items are ranked by the length of their vectors. A term's list holds an item's rank once for each
time that the item has the term, and no weights. Being in order, a list can be searched for an item,
and it starts with the items in which the term weighs most.

scipy.sparse took a fifth longer over a query, wants a weight stored for each posting, and cannot
read only the start of a list, as the search of a large corpus does.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ...storage.arrays import read_arrays
from ...text.tfidf import TfIdf, Vector, runs
from .selection import Hits, Selection, kth_at_least, nearest

TERM_BITS = 20  # for the terms of one query


class LexicalIndex:
    """The posting lists of the stored contexts."""

    def __init__(self, path: Path, postings: int | None = None, shortlist: int = 0) -> None:
        """Exact, unless a query may read only so many `postings` to make its `shortlist`."""
        arrays = {name: array.to_numpy() for name, array in read_arrays(path).items()}
        self.tfidf = TfIdf(int(arrays["documents"][0]), arrays["keys"], arrays["frequencies"])
        self.offsets, self.lists = arrays["offsets"], arrays["lists"]
        self.ranks = arrays["ranks"]  # by item
        self.items, self.scales = arrays["items"], arrays["scales"]  # by rank
        self.postings, self.shortlist = postings, shortlist

    def search(self, queries: Sequence[Vector], k: int, allowed: Selection) -> list[Hits]:
        """Each query's k best items. Those that share no term with it come last, as stored."""
        found = [Match(self, query).best(k, allowed) for query in queries]
        for hits in found:
            if len(hits) < k:
                rest = [item for item in allowed.items[:k].tolist() if item not in dict(hits)]
                hits += [(item, 0.0) for item in rest[: k - len(hits)]]
        return found

    def by_rank(self, allowed: Selection) -> np.ndarray:
        return allowed.mask[self.items]


class Match:
    """One query against an index."""

    def __init__(self, index: LexicalIndex, query: Vector) -> None:
        self.index = index
        places = index.tfidf.places(query.keys)
        weights = query.weights * index.tfidf.idf(places)
        places, self.weights = places[places >= 0], weights[places >= 0]
        spans = zip(index.offsets[places].tolist(), index.offsets[places + 1].tolist(), strict=True)
        self.lists = [index.lists[start:stop] for start, stop in spans]

    def best(self, k: int, allowed: Selection) -> Hits:
        """The k best among the items that share a term with the query."""
        if not (k and allowed.count and self.lists):
            return []
        index, mask = self.index, allowed.once(self.index.by_rank)
        if index.postings is None:
            scores = self.all_cosines * mask
            ranks = np.flatnonzero(scores >= max(kth_at_least(scores, k), 1e-12))
            return nearest(index.items[ranks], scores[ranks], k)
        for postings in (round(index.postings / allowed.share), len(index.lists)):
            if len(ranks := self.shortlist(postings, max(k, index.shortlist), mask)) >= k:
                break
        return nearest(index.items[ranks], self.rank_cosines(ranks), k)

    def cosines(self, items: np.ndarray) -> np.ndarray:
        ranks = self.index.ranks[items]
        return self.all_cosines[ranks] if self.index.postings is None else self.rank_cosines(ranks)

    @cached_property
    def all_cosines(self) -> np.ndarray:
        """By rank."""
        if not self.lists:
            return np.zeros(len(self.index.items))
        weights = np.repeat(self.weights, [*map(len, self.lists)])
        ranks = np.concatenate(self.lists, dtype=np.intp)
        return np.bincount(ranks, weights, len(self.index.items)) * self.index.scales

    def rank_cosines(self, ranks: np.ndarray) -> np.ndarray:
        bounds, sums = np.column_stack([ranks, ranks + 1]).astype(np.int32), np.zeros(len(ranks))
        for one, weight in zip(self.lists, self.weights.tolist(), strict=True):
            at = one.searchsorted(bounds)
            sums += weight * (at[:, 1] - at[:, 0])
        return sums * self.index.scales[ranks]

    def shortlist(self, postings: int, size: int, mask: np.ndarray) -> np.ndarray:
        """The best ranks by the rare terms' whole lists, and the start of the others'."""
        sizes = np.sort([*map(len, self.lists)])
        # The most that one list may give, if the shorter ones give all that they have.
        most = ((postings - sizes.cumsum() + sizes) // np.arange(len(sizes), 0, -1)).max()
        heads = [one[: max(most, 1)] for one in self.lists]
        entries = np.concatenate(heads, dtype=np.int64) << TERM_BITS
        entries |= np.repeat(np.arange(len(heads)), [*map(len, heads)])
        entries.sort()
        starts, _ = runs(ranks := entries >> TERM_BITS)
        sums = np.add.reduceat(self.weights[entries & (2**TERM_BITS - 1)], starts)
        kept = mask[ranks := ranks[starts]]
        ranks, sums = ranks[kept], sums[kept]
        if len(ranks) <= size:
            return ranks
        scores = sums * self.index.scales[ranks]
        good = np.flatnonzero(scores >= kth_at_least(scores, size))
        return np.sort(ranks[good[np.argsort(-scores[good], kind="stable")[:size]]])
