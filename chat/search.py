"""Nearest-neighbour search: FAISS for dense vectors, posting lists for TF-IDF.

Both take a mask of the items that may be found, and return fewer than k when fewer qualify.
"""

from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path

import faiss
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..text.tfidf import Vector

Hits = list[tuple[int, float]]  # item and cosine, nearest first


class DenseIndex:
    # Files go through Python's own I/O: FAISS cannot open a Chinese path on Windows.
    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            self.index = faiss.read_index(faiss.PyCallbackIOReader(stream.read))

    @staticmethod
    def write(path: Path, vectors: np.ndarray) -> None:
        # Half precision halves the memory that each search has to read.
        index = faiss.IndexScalarQuantizer(
            vectors.shape[1], faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT
        )
        index.add(vectors)
        with path.open("wb") as stream:
            faiss.write_index(index, faiss.PyCallbackIOWriter(stream.write))

    def search(self, queries: np.ndarray, k: int, allowed: np.ndarray) -> list[Hits]:
        if not k or not allowed.any():
            return [[] for _ in queries]
        selector = faiss.IDSelectorBitmap(np.packbits(allowed, bitorder="little"))
        scores, items = self.index.search(queries, k, params=faiss.SearchParameters(sel=selector))
        # FAISS pads with -1, and orders equal scores as it likes.
        return [nearest(i[i >= 0], s[i >= 0], k) for i, s in zip(items, scores, strict=True)]

    def vectors(self, items: Sequence[int] | np.ndarray) -> np.ndarray:
        return self.index.reconstruct_batch(np.asarray(items, dtype=np.int64))


class LexicalIndex:
    def __init__(self, path: Path) -> None:
        table = pq.read_table(path)
        self.terms = {term: at for at, term in enumerate(table["term"].to_pylist())}
        items, weights = table["items"].combine_chunks(), table["weights"].combine_chunks()
        self.offsets = items.offsets.to_numpy()
        self.items, self.weights = items.values.to_numpy(), weights.values.to_numpy()

    @staticmethod
    def write(path: Path, vectors: Iterable[Vector]) -> None:
        terms: dict[str, int] = {}
        columns, items, weights = array("i"), array("i"), array("f")
        for item, vector in enumerate(vectors):
            columns.extend(terms.setdefault(term, len(terms)) for term in vector)
            items.extend([item] * len(vector))
            weights.extend(vector.values())
        order = np.argsort(columns, kind="stable")
        offsets = np.cumsum([0, *np.bincount(columns)])
        postings = {
            name: pa.LargeListArray.from_arrays(offsets, np.asarray(values)[order])
            for name, values in (("items", items), ("weights", weights))
        }
        pq.write_table(pa.table({"term": list(terms), **postings}), path)

    def scores(self, query: Vector, count: int) -> np.ndarray:
        """The query's cosine with each of the `count` items."""
        scores = np.zeros(count, dtype=np.float32)
        for term, weight in query.items():
            if (at := self.terms.get(term)) is not None:
                posting = slice(self.offsets[at], self.offsets[at + 1])
                scores[self.items[posting]] += weight * self.weights[posting]
        return scores

    def search(self, queries: Sequence[Vector], k: int, allowed: np.ndarray) -> list[Hits]:
        """Items that share no term with the query come last, in their stored order."""
        items = np.flatnonzero(allowed)
        return [nearest(items, self.scores(query, len(allowed))[items], k) for query in queries]


def nearest(items: np.ndarray, scores: np.ndarray, k: int) -> Hits:
    """The k best. Of equals, the item stored first."""
    if len(items) > k > 0:
        bar = np.partition(scores, -k)[-k]
        keep = np.concatenate([np.flatnonzero(scores > bar), np.flatnonzero(scores == bar)[:k]])
        items, scores = items[keep], scores[keep]
    order = np.lexsort((items, -scores))[:k]
    return list(zip(items[order].tolist(), scores[order].tolist(), strict=True))
