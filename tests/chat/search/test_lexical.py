from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from indexing import lexical_index, pair
from sklearn.feature_extraction.text import TfidfVectorizer

from huiying.chat.search.lexical import Match
from huiying.chat.search.selection import Selection
from huiying.pipeline.indexing import postings
from huiying.text.terms import character_grams, hit_stop_words, terms

WORD = st.text("天地的了 aAİΣ1_。\0😀𠀀", min_size=1, max_size=4)
WORDS = st.lists(WORD, min_size=1, max_size=6)
COUNTED = {"characters": character_grams, "words": partial(terms, stop_words=frozenset())}
MATCHED = COUNTED | {"words": partial(terms, stop_words=hit_stop_words())}
ITEMS = 600


def cosine(one, other):
    weights = dict(zip(*other, strict=True))
    return sum(weight * weights.get(key, 0) for key, weight in zip(*one, strict=True))


@pytest.mark.parametrize("unit", COUNTED)
@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(WORDS, WORDS), min_size=2, max_size=6), WORDS)
def test_the_index_agrees_with_scikit_learn_and_with_plain_vectors(
    tmp_path_factory, unit, pairs, held_out
):
    rows = [*(pair(*each) for each in pairs), pair(*pairs[0]), pair(held_out, held_out, "test")]
    index = lexical_index(tmp_path_factory.mktemp("index"), rows, unit)
    documents = [COUNTED[unit](side) for each in [*pairs, pairs[0]] for side in each]
    stock = TfidfVectorizer(analyzer=list).fit_transform(documents)
    first, second = map(index.tfidf.vector, documents[:2])
    assert cosine(first, second) == pytest.approx((stock[0] @ stock[1].T)[0, 0], abs=1e-8)
    contexts = dict.fromkeys(tuple(row["context_words"]) for row in rows)
    vectors = [index.tfidf.vector(MATCHED[unit](words)) for words in contexts]
    for query in (vectors[-1], second):
        expected = [cosine(query, vector) for vector in vectors]
        assert np.allclose(Match(index, query).cosines(np.arange(len(vectors))), expected)


@pytest.fixture
def documents(monkeypatch):
    monkeypatch.setattr(postings, "MAX_TEXTS", 64)
    rng = np.random.default_rng(0)
    drawn = (rng.zipf(1.3, size=rng.integers(1, 9)) % 300 for _ in range(2 * ITEMS))
    return list(dict.fromkeys(tuple(f"word{n}" for n in words) for words in drawn))[:ITEMS]


def index_of(folder, documents, **effort):
    rows = [pair(words) for words in documents]
    index = lexical_index(folder, rows, **effort)
    return index, [index.tfidf.vector(words) for words in documents]


@pytest.mark.parametrize(
    "effort, mask",
    [
        ({}, np.arange(ITEMS) % 3 > 0),
        ({}, np.arange(ITEMS) < 3),
        ({"postings": 10**6, "shortlist": 5}, np.arange(ITEMS) % 3 > 0),
    ],
    ids=["exact", "fewer than k", "full effort"],
)
def test_search_is_brute_force_over_the_allowed_items(tmp_path, documents, effort, mask):
    index, vectors = index_of(tmp_path, documents, **effort)
    queries = [*vectors[:30], index.tfidf.vector(["unheard"])]
    for query, hits in zip(queries, index.search(queries, 5, Selection(mask)), strict=True):
        cosines = np.array([cosine(query, vector) for vector in vectors])
        items, scores = list(dict(hits)), list(dict(hits).values())
        assert mask[items].all() and np.allclose(cosines[items], scores)
        assert np.allclose(scores, np.sort(cosines[mask])[::-1][:5])


def test_a_small_budget_finds_most_and_scores_them_exactly(tmp_path, documents):
    index, vectors = index_of(tmp_path, documents, postings=100, shortlist=20)
    allowed, found = Selection(np.arange(ITEMS) >= 50), []
    for query in vectors[:50]:
        cosines = np.array([cosine(query, vector) for vector in vectors])
        assert np.allclose(Match(index, query).cosines(np.arange(ITEMS)), cosines)
        for item, score in Match(index, query).best(5, allowed):
            assert item >= 50 and score == pytest.approx(cosines[item])
            found.append(score >= np.sort(cosines[50:])[-5] - 1e-6)
    assert 0.8 < np.mean(found) < 1
