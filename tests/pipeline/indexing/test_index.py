import pickle

import numpy as np
import pytest
from operating import PAIRS, flip_a_byte, gated, refresh, set_corpus
from toy import toy_pairs

from huiying.chat import Bot
from huiying.chat.search.selection import Selection
from huiying.pipeline.indexing import index as stage
from huiying.pipeline.indexing import postings, recall, vectors
from huiying.pipeline.releasing.refresh import network
from huiying.pipeline.runtime.run import Run
from huiying.settings import load_settings
from huiying.storage.errors import DamagedError
from huiying.storage.releases import Pointer, open_release

__all__ = ["gated"]


@pytest.fixture
def built(monkeypatch):
    """Shards of 500 texts, built in this process from pickles."""

    def unpickled(work, folder):
        pickle.loads(pickle.dumps(work))(folder)

    def cached_each(run, jobs):
        return [run.cached(recipe, lambda f, w=work: unpickled(w, f)) for recipe, work in jobs]

    monkeypatch.setattr(stage, "SHARD_TEXTS", 500)
    monkeypatch.setattr(stage, "uses_gpu", lambda run: False)
    monkeypatch.setattr(vectors, "CHUNK", 700)
    monkeypatch.setattr(Run, "cached_each", cached_each)


def test_a_large_corpus_gets_approximate_indexes_and_loses_them_when_it_shrinks(
    gated, built, monkeypatch
):
    monkeypatch.setattr(stage, "EXACT_ITEMS", len(PAIRS) + 1)
    monkeypatch.setattr(vectors, "EXACT_ITEMS", 1000)
    monkeypatch.setattr(vectors, "LEAST", {"probes": 1, "shortlist": 1})
    monkeypatch.setattr(postings, "LEAST", {"postings": 100, "shortlist": 6})
    before = open_release(gated).files
    set_corpus(gated, [*toy_pairs(3000)[2400:], *PAIRS])
    results = refresh(gated, until="release")
    recalls = {row["index"]: row["recall at 5"] for row in results["index"].tables["indexes"]}
    assert recalls.pop("replies") is None and min(recalls.values()) >= 0.95
    assert f"contexts {recalls['contexts']:.3f}" in results["index"].summary

    bot = Bot.load(gated.root, results["release"].summary)
    unseen = [context for context, _ in toy_pairs(3200)[3000:]]
    queries = bot.assets.ranker.contexts([*map(bot.assets.segmenter.cut, unseen)])
    index = bot.assets.dense("contexts")
    fifth = np.sort(queries @ index.vectors(range(len(index.codes))).T)[:, -5:-4]
    found = np.array(index.search(queries, 5, bot.scope.visible.contexts))[..., 1]
    assert index.shortlister.probes and np.mean(found >= fifth - 1e-5) >= 0.95
    (texts,) = bot.assets.corpus.values(range(len(bot.assets.corpus)), "context_words")
    stored = index.vectors(bot.assets.corpus.context_ids)
    assert np.allclose(stored, bot.assets.ranker.contexts(texts), atol=0.05)
    hidden = bot.assets.corpus.rows_with("part", ["valid", "test"])
    replies = bot.for_evaluation().reply_many(unseen[:20])
    assert not any(hidden[c.row] for r in replies for c in r.candidates if c.row is not None)

    Pointer.read(gated).moved_to(bot.release).write(gated)
    set_corpus(gated, [("新来的", "欢迎你"), *toy_pairs(3020)[2400:], *PAIRS[10:]])
    monkeypatch.setattr(vectors, "tuned", None)  # so few changes need no new tuning
    monkeypatch.setattr(postings, "tuned", None)
    later = Bot.load(refresh(gated, until="release")["release"].path).assets
    assert later.effort("contexts") == bot.assets.effort("contexts")
    index = later.dense("contexts")
    everything = Selection(np.ones(len(index.codes), bool))
    fifth = np.sort(queries @ index.vectors(everything.items).T)[:, -5:-4]
    assert np.mean(np.array(index.search(queries, 5, everything))[..., 1] >= fifth - 1e-5) >= 0.95

    set_corpus(gated, PAIRS)
    after = refresh(gated, until="release")["release"].output.digests
    indexed = {name: file.digest for name, file in before.items() if name.startswith("index/")}
    assert {name: after[name] for name in after if name.startswith("index/")} == indexed


def test_an_index_built_on_a_release_is_the_one_built_from_nothing(gated):
    set_corpus(gated, [("阳台的茉莉开了", "真香 Jasmine"), *PAIRS[200:-1], *toy_pairs(2430)[2400:]])
    results, live = refresh(gated, until="index"), open_release(gated)
    networks = [network(live, name) for name in ("retriever", "generator", "ranker")]
    files = results["split"].output.file("pairs.parquet"), live.files["valid.parquet"]
    whole = stage.indexes(Run(gated, load_settings()), *files, *networks, known={})
    made, expected = (stage.released(each.outputs) for each in (results["index"], whole))
    assert made.keys() == expected.keys()
    for name, file in made.items():
        if name.endswith(".npy"):  # a vector's batch may round it another way
            assert np.abs(np.load(file.path) - np.load(expected[name].path).astype(int)).max() <= 1
        elif not name.endswith(".faiss"):
            assert file.digest == expected[name].digest, name


@pytest.mark.parametrize("name", ["replies.npy", "response.arrow", "characters.arrow"])
def test_a_damaged_index_gives_no_reply(gated, name):
    flip_a_byte(open_release(gated).path / "index" / name)
    with pytest.raises(DamagedError):
        Bot.load(gated.root).reply("你好")


def test_effort_is_tuned_on_some_questions_and_recall_measured_on_others():
    exact = [[(item, 1 - item / 10) for item in range(6)]] * 10

    def search(effort, asked):
        """Odd questions never find item 5, and only `probes` matters."""
        return [exact[at][: min(effort["probes"], 6 - at % 2)] for at in asked]

    least, most = {"probes": 1, "shortlist": 1}, {"probes": 99, "shortlist": 99}
    tuned = recall.tuned(search, exact, np.zeros(10, int), least, most)
    assert tuned == {"effort": {"probes": 8, "shortlist": 1}, "recall_at_5": 0.8, "queries": 5}
