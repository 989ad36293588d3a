from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

from huiying.chat.search.codes import quantised
from huiying.chat.search.dense import DenseIndex
from huiying.chat.search.selection import Selection
from huiying.chat.search.shortlists import Shortlister, write_clusters, write_flat
from huiying.models import int8
from huiying.storage import arrays

ITEMS = 5003


def directions(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def data():
    """Tight groups, so that neighbours are closer to each other than a rounded query tells."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((40, 48))
    points = centres[rng.integers(40, size=ITEMS + 70)] + rng.normal(0, 0.1, (ITEMS + 70, 48))
    points = directions(points).astype("f4")
    return quantised(points[70:]), points[:70]


@pytest.fixture(scope="module")
def lists(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("索引") / "聚类.faiss"
    write_clusters(path, data[0])
    return path


def flat(codes):
    write_flat(path := Path("平.faiss"), codes)
    return DenseIndex(codes, Shortlister.read(path))


def some(share):
    return Selection(np.random.default_rng(1).random(ITEMS) < share)


def assert_brute_force(found, codes, queries, k, allowed):
    cosines = queries @ directions(codes.astype(float)).T
    for hits, row in zip(found, cosines, strict=True):
        items, scores = map(list, zip(*hits, strict=True))
        assert allowed.mask[items].all() and len(set(items)) == len(items)
        assert np.allclose(scores, row[items], rtol=0, atol=1e-6)
        assert np.allclose(scores, np.sort(row[allowed.mask])[::-1][:k], rtol=0, atol=1e-6)


@pytest.mark.parametrize("in_bytes", [True, False])
@pytest.mark.parametrize("share", [1, 0.7, 0.3, 0.001])
@pytest.mark.parametrize("k", [1, 60])
def test_exact_search_is_brute_force_in_any_batch(data, monkeypatch, in_bytes, share, k):
    monkeypatch.setattr(int8, "has_vnni", lambda: in_bytes)
    (codes, queries), allowed = data, some(share)
    found = (index := flat(codes)).search(queries, k, allowed)
    assert_brute_force(found, codes, queries, k, allowed)
    assert found == [index.search(query[None], k, allowed)[0] for query in queries]


def test_bytes_keep_a_vectors_direction(data):
    kept = flat(quantised(data[1])).vectors(range(70))
    assert (kept * data[1]).sum(axis=1).min() > 0.9999


def test_equal_vectors_come_in_stored_order_and_none_is_made_up():
    vectors = np.eye(3, dtype="f4")[[2, 0, 2, 2, 1]]
    index, allowed = flat(quantised(vectors)), Selection(np.array([1, 1, 0, 1, 0], bool))
    assert index.search(vectors[:1], 5, allowed) == [[(0, 1.0), (3, 1.0), (1, 0.0)]]
    assert index.search(vectors[:1], 5, Selection(np.zeros(5, bool))) == [[]]


@pytest.mark.parametrize("mapped", [True, False])
@pytest.mark.parametrize("share", [1, 0.6])
def test_clusters_with_full_effort_are_brute_force(data, lists, monkeypatch, mapped, share):
    monkeypatch.setattr(arrays, "MAPPED", mapped)
    index, allowed = DenseIndex(data[0], Shortlister.read(lists, ITEMS, ITEMS)), some(share)
    assert_brute_force(index.search(data[1], 5, allowed), *data, 5, allowed)


def test_a_few_allowed_items_are_searched_exactly_whatever_the_effort(data, lists):
    index, allowed = DenseIndex(data[0], Shortlister.read(lists, 1, 1)), some(0.01)
    assert_brute_force(index.search(data[1], 5, allowed), *data, 5, allowed)


def test_clusters_find_k_allowed_items_when_all_the_near_ones_are_hidden(data, lists):
    codes, queries = data
    index = DenseIndex(codes, Shortlister.read(lists, 1, 1))
    allowed = Selection(directions(codes.astype(float)) @ queries[0] < 0.1)
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda query: index.search(query[None], 5, allowed)[0], queries))
    assert alone == index.search(queries, 5, allowed)
    assert all(len(hits) == 5 and allowed.mask[list(dict(hits))].all() for hits in alone)


def test_faiss_leaves_torch_its_threads(data, lists):
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        DenseIndex(data[0], Shortlister.read(lists, 1, 1)).search(data[1], 5, some(1))
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)


def test_clustering_is_repeatable(data, lists, tmp_path):
    write_clusters(tmp_path / "again", data[0])
    assert (tmp_path / "again").read_bytes() == lists.read_bytes()
