import random
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest
from operating import PAIRS, gated, refresh, rerun, set_corpus
from toy import toy_pairs, write_tsv

from huiying.pipeline.evaluation.bootstrap import weights
from huiying.pipeline.releasing.answers import blind_bot
from huiying.pipeline.releasing.measures import NETWORKS, SLACK, judge, leeway, table_row
from huiying.pipeline.runtime import driver
from huiying.pipeline.runtime.run import Result
from huiying.storage.releases import live_id, open_release, release_ids

__all__ = ["gated"]

QUERIES, REFERENCES = map(list, zip(*toy_pairs(200), strict=True))
SOUND = {"replies": REFERENCES, "recalled": [1] * 120 + [0] * 80}


@pytest.fixture
def unreported(gated, monkeypatch):
    """The report takes longer than the training, and the gate does not read it."""
    monkeypatch.setitem(driver.STAGES, "evaluate", lambda run: Result())


def shuffled(pairs):
    contexts, replies = zip(*pairs, strict=True)
    return list(zip(contexts, random.Random(0).sample(replies, len(replies)), strict=True))


def failed(**changes):
    rows = judge(QUERIES, REFERENCES, SOUND, SOUND | changes, 1)
    return " ".join(row["measure"] for row in rows if row["verdict"] == "worse")


def test_each_way_of_being_worse_is_named():
    assert failed() == ""
    assert failed(recalled=[1] * 80 + [0] * 120) == "recall at 1 of 10"
    assert failed(replies=REFERENCES[::-1]) == "gain"
    assert "echoes" in failed(replies=QUERIES)
    assert "commonest" in failed(replies=["好的", "是的"] * 100)


def test_a_difference_within_noise_passes():
    # 70 pairs lost and 55 won: past the margin, but McNemar's z is only 1.3.
    assert failed(recalled=[0] * 70 + [1] * 105 + [0] * 25) == ""


def release(preset, train, seed):
    weights = SimpleNamespace(digest=seed)
    return SimpleNamespace(
        description={"preset": preset, "counts": {"train": train}},
        files={f"{network}/model.safetensors": weights for network in NETWORKS},
    )


@pytest.mark.parametrize(
    "live, candidate, verdict",
    [
        (("standard", 66_000, 0), ("standard", 66_000, 1), "worse"),
        (("standard", 66_000, 0), ("demo", 1000, 1), "worse"),
        (("demo", 2400, 0), ("demo", 2400, 0), "worse"),
        (("standard", 2400, 0), ("standard", 2400, 1), "passed"),
        (("demo", 66_000, 0), ("demo", 66_000, 1), "passed"),
    ],
)
def test_only_the_luck_of_a_small_training_excuses_a_sure_loss(live, candidate, verdict):
    worse = SOUND | {"recalled": [1] * 111 + [0] * 89}  # 60% to 55.5%
    rows = judge(QUERIES, REFERENCES, SOUND, worse, leeway(release(*live), release(*candidate)))
    assert rows[0]["verdict"] == verdict


@pytest.mark.parametrize("loss, least, most", [(0, 0, 0.05), (0.03, 0.45, 0.7), (0.05, 0.9, 1)])
def test_how_often_a_loss_of_recall_is_caught_at_full_size(loss, least, most):
    """Recall is 60% on 1,000 pairs, and two trainings disagree on a fifth of them."""
    full = leeway(release("standard", 66_000, 0), release("standard", 66_000, 1))
    chances = [0.1 + loss / 2, 0.1 - loss / 2, 0.8]
    trials = np.random.default_rng(0).choice([1, -1, 0], (400, 1000), p=chances)
    rows = [
        table_row("", 0, 0, harm, full * SLACK["recall"] * 0.6)
        for harm in trials @ weights(1000).T / 1000
    ]
    assert least <= np.mean([row["verdict"] == "worse" for row in rows]) <= most


@pytest.mark.parametrize("run", [rerun, refresh])
def test_shuffled_replies_are_kept_but_do_not_go_live(gated, run, unreported):
    live = live_id(gated)
    set_corpus(gated, shuffled(PAIRS))
    verdict = run(gated)["promote"]
    assert (live_id(gated), verdict.outcome) == (live, "Rejected")
    assert ("went from" if run is rerun else "fit their context") in verdict.summary
    assert f"huiying promote {release_ids(gated)[-1]}" in verdict.summary


def test_a_sound_larger_corpus_goes_live(gated, unreported):
    set_corpus(gated, toy_pairs(3000))
    verdict = rerun(gated)["promote"]
    assert verdict.outcome == "Promoted" and "Compared with" in verdict.summary


def test_other_sources_skip_the_comparison_only_by_hand(gated, tmp_path):
    other = (str(write_tsv(tmp_path / "other.tsv", shuffled(PAIRS))),)
    assert refresh(gated, corpus=other, starter="schedule")["promote"].outcome == "Rejected"
    verdict = refresh(gated, corpus=other)["promote"]
    assert verdict.outcome == "Promoted" and "another corpus was chosen" in verdict.summary


def test_a_file_that_has_shrunk_is_no_deliberate_change(gated, unreported):
    set_corpus(gated, PAIRS[:25])
    assert rerun(gated)["promote"].outcome == "Rejected"


def test_the_pairs_are_hidden_even_where_they_are_training_rows(gated):
    live = open_release(gated)
    table = pq.read_table(live.path / "pairs.parquet", filters=[("part", "=", "train")])[:40]
    asked = table["context"].to_pylist()
    replies = blind_bot(live, table).reply_many(asked)
    stored = {c.context for reply in replies for c in reply.candidates if c.row is not None}
    assert stored and stored.isdisjoint(asked)


def test_a_candidate_is_not_scored_on_what_it_trained_on(gated, tmp_path, unreported):
    valid = write_tsv(tmp_path / "valid.tsv", toy_pairs(2440)[2400:])
    verdict = rerun(gated, overrides=[f"split.valid={valid}"])["promote"]
    assert "Not compared: it trained on" in verdict.summary
