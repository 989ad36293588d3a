"""FAISS shortlists: from every item of a small corpus, or the nearest clusters of a large one.

FAISS and torch each bring an OpenMP runtime. On macOS the second aborts the process unless it is
allowed, and their worker threads crash it even then. So torch is loaded first, and FAISS always
works on the calling thread. FAISS is given no path, as it cannot open a Chinese one on Windows.
"""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...models.int8 import Products  # loads torch
from ...storage.arrays import file_buffer
from .codes import quantised, unit
from .selection import Selection

if sys.platform == "darwin":
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")

import faiss

CLUSTERS_PER_ROOT = 2  # times the square root of the items
SAMPLE_PER_CLUSTER, ROUNDS = 32, 6  # of k-means
CHUNK = 1024
SHORTLIST_PER_HIT = 5


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep FAISS on this thread. The setting is put back, since on Linux it is torch's too."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


@dataclass(frozen=True)
class Shortlister:
    """A FAISS index, and how hard it is searched."""

    index: Any
    buffer: pa.Buffer  # the file, whose lists FAISS reads in place
    probes: int  # clusters that a query looks into, if there are any
    shortlist: int

    @classmethod
    def read(cls, path: Path, probes: int = 0, shortlist: int = 64) -> "Shortlister":
        buffer = file_buffer(path)
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(np.frombuffer(buffer, "u1")), buffer.size)
        with one_thread():
            return cls(faiss.read_index(reader), buffer, probes, shortlist)

    def shortlists(self, queries: np.ndarray, k: int, allowed: Selection) -> Iterator[np.ndarray]:
        size = max(self.shortlist, SHORTLIST_PER_HIT * k)
        selector = allowed.once(bitmap) if allowed.share < 1 else None
        # One at a time, since FAISS rounds a batch's distances to the clusters in another way.
        for query in queries:
            for parameters in self.attempts(selector, allowed.share):
                with one_thread():
                    (items,) = self.index.search(query[None], size, params=parameters)[1]
                if len(items := items[items >= 0]) >= k:
                    break
            yield items

    def attempts(self, selector: Any, share: float) -> Iterator[Any]:
        """The parameters to search with in turn: the nearest clusters, then all of them."""
        if not self.probes:
            yield faiss.SearchParameters(sel=selector)
            return
        for probes in (min(self.index.nlist, round(self.probes / share)), self.index.nlist):
            yield faiss.SearchParametersIVF(nprobe=probes, sel=selector)


def bitmap(allowed: Selection) -> Any:
    return faiss.IDSelectorBitmap(np.packbits(allowed.mask, bitorder="little"))


@one_thread()
def write_flat(path: Path, codes: np.ndarray) -> None:
    vectors = unit(codes)
    index = faiss.index_factory(codes.shape[1], "SQ8", faiss.METRIC_INNER_PRODUCT)
    index.train(vectors)
    index.add(vectors)
    save(path, index)


@one_thread()
def write_clusters(path: Path, codes: np.ndarray, like: Path | None = None) -> None:
    """Write inverted lists of one-bit (RaBitQ) codes, in new clusters or those of another index."""
    index = emptied(like) if like else clustered(codes)
    centroids = index.quantizer.reconstruct_n()
    # Finding each item's cluster is most of the work, and in bytes it is several times as fast.
    centres = Products(quantised(centroids.reshape(1, -1)).reshape(index.nlist, -1))  # one scale
    for start in range(0, len(codes), CHUNK):
        chunk = codes[start : start + CHUNK]
        vectors, homes = unit(chunk), centres(chunk).argmax(axis=1)
        index.add_core(len(chunk), faiss.swig_ptr(vectors), None, faiss.swig_ptr(homes))
    save(path, index)


def clustered(codes: np.ndarray) -> Any:
    """An empty index, with the clusters that k-means finds in a sample of the codes."""
    items, dimensions = codes.shape
    count = round(CLUSTERS_PER_ROOT * math.sqrt(items))
    drawn = np.random.default_rng(0).permutation(items)[: count * SAMPLE_PER_CLUSTER]
    sample = unit(codes[np.sort(drawn)])
    means = faiss.Kmeans(dimensions, count, niter=ROUNDS, spherical=True, min_points_per_centroid=1)
    means.train(sample)
    index = faiss.IndexIVFRaBitQ(means.index, dimensions, count, faiss.METRIC_INNER_PRODUCT)
    index.train(sample)
    return index


def emptied(path: Path) -> Any:
    with path.open("rb") as stream:
        index = faiss.read_index(faiss.PyCallbackIOReader(stream.read))
    index.reset()
    return index


def save(path: Path, index: Any) -> None:
    with path.open("wb") as stream:
        faiss.write_index(index, faiss.PyCallbackIOWriter(stream.write))
