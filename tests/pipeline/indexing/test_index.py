import pickle

import numpy as np
import pytest
from operating import PAIRS, flip_a_byte, gated, refresh, rerun, set_corpus
from toy import toy_pairs, write_tsv

from huiying.chat import Bot
from huiying.pipeline.indexing import index as stage
from huiying.pipeline.indexing import postings, recall, vectors
from huiying.pipeline.runtime.run import Run
from huiying.storage.errors import DamagedError
from huiying.storage.releases import Pointer, open_release

__all__ = ["gated"]


@pytest.fixture
def built(monkeypatch):
    """Shards of 500 texts, built in this process from pickles. Lists the functions that ran."""
    ran = []

    def unpickled(work, folder):
        ran.append(work.func.__name__)
        pickle.loads(pickle.dumps(work))(folder)

    def cached_each(run, jobs):
        return [run.cached(recipe, lambda f, w=work: unpickled(w, f)) for recipe, work in jobs]

    monkeypatch.setattr(stage, "SHARD_TEXTS", 500)
    monkeypatch.setattr(stage, "uses_gpu", lambda run: False)
    monkeypatch.setattr(vectors, "CHUNK", 700)
    monkeypatch.setattr(Run, "cached_each", cached_each)
    return ran


def test_an_edited_curated_answer_encodes_no_other_shard(gated, built, tmp_path):
    for questions in (["几点营业"], ["几点开门", "几点关门"]):
        built.clear()
        faq = write_tsv(
            tmp_path / "faq.tsv", [(question, f"{question}都行") for question in questions]
        )
        rerun(gated, curated=(str(faq),), until="index")
    assert built.count("write_encoded") == len(stage.DENSE)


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
    set_corpus(gated, PAIRS)
    after = refresh(gated, until="release")["release"].output.digests
    indexed = {name: file.digest for name, file in before.items() if name.startswith("index/")}
    assert {name: after[name] for name in after if name.startswith("index/")} == indexed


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
