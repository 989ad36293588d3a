import random

import numpy as np
import pytest
from safetensors.numpy import load_file
from toy import build, write_tsv

from huiying.pipeline.training import word2vec
from huiying.settings.networks import Word2VecSettings

TOPICS = [[f"{letter}{letter}{n}" for n in range(150)] for letter in "ab"]


@pytest.fixture
def corpus(tmp_path):
    rng = random.Random(0)
    pairs = [[" ".join(rng.sample(topic, 8)) for _ in range(2)] for topic in TOPICS * 600]
    return write_tsv(tmp_path / "corpus.tsv", pairs)


def vectors_of(workspace, corpus):
    overrides = ["word2vec.epochs=5"]
    return build(workspace, corpus, overrides=overrides, until="word2vec")["word2vec"].output


@pytest.mark.parametrize("single_worker_pairs", [10**6, 0], ids=["one_worker", "all_cores"])
def test_words_of_a_topic_end_up_together(corpus, tmp_path, monkeypatch, single_worker_pairs):
    monkeypatch.setattr(word2vec, "SINGLE_WORKER_PAIRS", single_worker_pairs)
    output = vectors_of(tmp_path / "我的 工作区", corpus)
    vectors = load_file(output.path / "vectors.safetensors")["vectors"]
    vectors -= vectors.mean(0)
    scores = vectors @ vectors.T
    np.fill_diagonal(scores, -np.inf)
    topics = np.array([term[0] for term in output.json("terms.json")])
    assert len(topics) == 300
    assert (topics[scores.argmax(1)] == topics).mean() > 0.95


def test_one_worker_gives_the_same_bytes_each_time(corpus, tmp_path):
    first, second = (vectors_of(tmp_path / name, corpus) for name in "ab")
    assert first.digests == second.digests


def test_epochs_fall_only_past_the_papers_corpus():
    sizes = [20, 400_000, 1_000_000, 4_000_000, 12_000_000]
    assert [word2vec.epochs_for(size, Word2VecSettings()) for size in sizes] == [10, 10, 4, 1, 1]
