import numpy as np
import pytest

from huiying.chat.search import DenseIndex, LexicalIndex
from huiying.text.tfidf import TfIdf, cosine


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_dense_search_is_brute_force_over_the_allowed_items(tmp_path, rng):
    vectors = rng.standard_normal((203, 16)).astype("f2").astype("f4")
    queries, allowed = rng.standard_normal((9, 16), "f4"), rng.random(203) < 0.5
    DenseIndex.write(tmp_path / "索引.faiss", vectors)
    found = DenseIndex(tmp_path / "索引.faiss").search(queries, 5, allowed)
    expected = np.argsort(-np.where(allowed, queries @ vectors.T, -np.inf))[:, :5]
    assert [[item for item, _ in hits] for hits in found] == expected.tolist()


def test_fewer_items_than_k_give_no_phantom(tmp_path):
    vectors = np.eye(3, dtype="f4")
    DenseIndex.write(tmp_path / "index", vectors)
    found = DenseIndex(tmp_path / "index").search(vectors[2:], 5, np.array([True, False, True]))
    assert found == [[(2, 1.0), (0, 0.0)]]


def test_lexical_search_is_brute_force_over_the_allowed_items(tmp_path, rng):
    documents = [list(map(str, rng.integers(60, size=rng.integers(1, 6)))) for _ in range(100)]
    vectors = list(map(TfIdf.fit(documents).vector, documents))
    allowed = rng.random(100) < 0.7
    LexicalIndex.write(tmp_path / "index", vectors)
    found = LexicalIndex(tmp_path / "index").search(vectors[:20], 5, allowed)
    for query, hits in zip(vectors, found, strict=False):
        scores = [cosine(query, vectors[item]) for item in np.flatnonzero(allowed)]
        assert [cosine(query, vectors[item]) for item, _ in hits] == sorted(scores)[::-1][:5]
        assert all(allowed[item] for item, _ in hits)
