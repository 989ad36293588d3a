"""Dense indexes: encode a shard, join the shards, and cluster the vectors if they are many."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.parquet as pq

from ...chat.corpus import words_of
from ...chat.search.selection import EXACT_ITEMS, Hits, Selection
from ...settings.load import Device
from ...storage.arrays import read_matrix
from ...storage.cache import File
from ...storage.files import write_json
from .recall import Effort, K, Tuned, tuned

VECTORS = "vectors.npy"
CHUNK = 2**16
LEAST = {"probes": 16, "shortlist": 64}


class Questions(NamedTuple):
    texts: File
    vectors: File


def write_encoded(
    name: str, network: Sequence[File], shard: File, folder: Path, device: Device
) -> None:
    """The shard's vectors for the index of this name, in bytes."""
    from ...chat.networks import Ranker, Retriever
    from ...chat.search.codes import quantised

    (path,) = {file.checked().parent for file in network}
    encoder = (Retriever if name == "siamese" else Ranker)(path, device)
    encode = getattr(encoder, "replies" if name == "replies" else "contexts")
    texts = words_of(pq.read_table(shard.checked())["texts"])
    np.save(folder / VECTORS, quantised(encode(texts, bulk=True)))


def write_generated(
    width: int, network: Sequence[File], shard: File, folder: Path, device: Device
) -> None:
    """The ids of the best reply to each of the shard's texts."""
    from ...chat.networks import Generator

    (path,) = {file.checked().parent for file in network}
    texts = words_of(pq.read_table(shard.checked())["texts"])
    np.save(folder / VECTORS, Generator(path, device).best_ids(texts, width))


def write_dense(
    name: str,
    places: File,
    known: File | None,
    shards: Sequence[File],
    tuning: Questions | Tuned | None,
    folder: Path,
) -> None:
    """Write a dense index. With a `tuning`, or questions to find one on, it is approximate."""
    from ...chat.search.shortlists import write_clusters, write_flat

    write_joined(name, places, known, shards, folder)
    path = folder / f"index/{name}.npy"
    codes, about = read_matrix(path), {}
    if isinstance(tuning, Tuned):
        write_clusters(path.with_suffix(".faiss"), codes, like=tuning.file.checked())
        about = tuning.about
    elif tuning:
        about = approximate(path, tuning)
    else:
        write_flat(path.with_suffix(".faiss"), codes)
    write_json(path.with_suffix(".json"), {"items": len(codes), **about})


def write_joined(
    name: str, places: File, known: File | None, shards: Sequence[File], folder: Path
) -> None:
    path = folder / f"index/{name}.npy"
    path.parent.mkdir()
    order = np.load(places.checked())
    with path.open("wb") as stream:
        for codes in merged(order, known, shards):
            if not stream.tell():
                shape = (len(order), codes.shape[1])
                header = {"descr": codes.dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(stream, header)
            stream.write(codes.data)


def merged(places: np.ndarray, known: File | None, shards: Sequence[File]) -> Iterator[np.ndarray]:
    """The vectors in order. Known ones are copied as they are, so refreshing never wears them."""
    old = read_matrix((known or shards[0]).checked())
    unread, waiting = iter(shards), old[:0]
    for start in range(0, len(places), CHUNK):
        chunk = places[start : start + CHUNK]
        new = np.flatnonzero(chunk < 0)
        while len(waiting) < len(new):
            waiting = np.concatenate([waiting, np.load(next(unread).checked())])
        codes = old[chunk]
        codes[new], waiting = waiting[: len(new)], waiting[len(new) :]
        yield codes


def approximate(path: Path, questions: Questions) -> dict[str, Any]:
    from ...chat.search.codes import unit
    from ...chat.search.dense import DenseIndex
    from ...chat.search.shortlists import Shortlister, write_clusters

    codes, queries = read_matrix(path), unit(np.load(questions.vectors.checked()))
    own = pq.read_table(questions.texts.checked())["own"].to_numpy()
    write_clusters(path.with_suffix(".faiss"), codes)
    clusters = Shortlister.read(path.with_suffix(".faiss"), **LEAST)
    everything = Selection(np.ones(len(codes), dtype=bool))

    def search(effort: Effort, asked: np.ndarray) -> list[Hits]:
        index = DenseIndex(codes, replace(clusters, **effort))
        return index.search(queries[asked], K + 1, everything)

    most = {"probes": clusters.index.nlist, "shortlist": len(codes)}
    own = np.full_like(own, -1) if path.stem == "replies" else own
    return tuned(search, exact_hits(codes, queries), own, LEAST, most)


def exact_hits(codes: np.ndarray, queries: np.ndarray) -> list[Hits]:
    from ...chat.search.dense import Scan, best

    scans = (
        Scan(part := codes[start : start + EXACT_ITEMS], np.arange(start, start + len(part)))
        for start in range(0, len(codes), EXACT_ITEMS)
    )
    shortlists = zip(*(list(scan.shortlists(queries, K + 1)) for scan in scans), strict=True)
    return [
        best(codes, query, np.concatenate(parts), K + 1)
        for query, parts in zip(queries, shortlists, strict=True)
    ]
