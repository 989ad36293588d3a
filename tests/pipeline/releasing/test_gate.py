import random
import re
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest
from operating import PAIRS, gated, refresh, rerun, set_corpus
from toy import ENDINGS, build, toy_pairs, write_tsv

from huiying.pipeline import graph
from huiying.pipeline.evaluation.bootstrap import weights
from huiying.pipeline.releasing.answers import Answers, blind_bot
from huiying.pipeline.releasing.measures import MARGINS, NETWORKS, exceeds, margin_scale, measure
from huiying.storage.releases import live_id, open_release, release_ids

__all__ = ["gated"]

QUERIES, REFERENCES = map(list, zip(*toy_pairs(200), strict=True))
SOUND = Answers(REFERENCES, [1] * 120 + [0] * 80, [], [])


@pytest.fixture
def unreported(gated, monkeypatch):
    """The report takes longer than the training, and the gate does not read it."""
    stages = [stage for stage in graph.STAGES if stage.name != "evaluate"]
    monkeypatch.setattr(graph, "STAGES", stages)


def shuffled(pairs):
    contexts, replies = zip(*pairs, strict=True)
    return list(zip(contexts, random.Random(0).sample(replies, len(replies)), strict=True))


def other_topic(count):
    """Pairs with a pattern of their own, and hardly a word of the toy corpus."""
    rng = random.Random(1)
    owners = ["房东", "保安", "司机", "护士", "厨师", "律师", "会计", "导游", "店主", "记者"]
    rooms = ["厨房", "卧室", "客厅", "仓库", "车库", "书房", "走廊", "浴室", "阁楼", "门厅"]
    things = ["冰箱", "空调", "电脑", "台灯", "水管", "插座", "窗帘", "沙发"]
    faults = {"漏水": "关闭阀门", "冒烟": "切断电源", "发霉": "通风晾晒", "松动": "拧紧螺丝"}
    cases = rng.sample(list(product(owners, rooms, things, faults)), count)
    return [
        (f"{owner}发现{room}{thing}{fault}", f"{room}{thing}需{faults[fault]}{rng.choice(ENDINGS)}")
        for owner, room, thing, fault in cases
    ]


def verdicts(verdict, pairs):
    return {row["verdict"] for row in verdict.tables["gate"] if row["pairs"] == pairs}


def failed(**changes):
    measures = measure(QUERIES, REFERENCES, SOUND, replace(SOUND, **changes), 1)
    return " ".join(one.title for one in measures if one.verdict == "worse")


def test_each_way_of_being_worse_is_named():
    assert failed() == ""
    assert failed(recalled=[1] * 80 + [0] * 120) == "recall at 1 of 10"
    assert failed(replies=REFERENCES[::-1]) == "gain"
    assert "echoes" in failed(replies=QUERIES)
    assert "commonest" in failed(replies=["好的", "是的"] * 100)


def test_gain_may_fall_by_a_third_only_where_recall_vouches_for_the_candidate():
    fewer_shared_words = REFERENCES[:140] + REFERENCES[:139:-1]
    assert failed(replies=fewer_shared_words) == ""
    old, new = (Answers(replies, [], [], []) for replies in (REFERENCES, fewer_shared_words))
    assert measure(QUERIES, REFERENCES, old, new, 0.2)[0].verdict == "worse"


def test_a_difference_within_noise_passes():
    # 70 pairs lost and 55 won: past the margin, but McNemar's z is only 1.3.
    assert failed(recalled=[0] * 70 + [1] * 105 + [0] * 25) == ""


def release(preset, train, seed):
    weights = SimpleNamespace(digest=seed)
    return SimpleNamespace(
        description=SimpleNamespace(preset=preset, counts={"train": train}),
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
    worse = replace(SOUND, recalled=[1] * 111 + [0] * 89)  # 60% to 55.5%
    scale = margin_scale(release(*live), release(*candidate))
    assert measure(QUERIES, REFERENCES, SOUND, worse, scale)[0].verdict == verdict


@pytest.mark.parametrize("loss, least, most", [(0, 0, 0.05), (0.03, 0.45, 0.7), (0.05, 0.9, 1)])
def test_how_often_a_loss_of_recall_is_caught_at_full_size(loss, least, most):
    """Recall is 60% on 1,000 pairs, and two trainings disagree on a fifth of them."""
    full = margin_scale(release("standard", 66_000, 0), release("standard", 66_000, 1))
    chances = [0.1 + loss / 2, 0.1 - loss / 2, 0.8]
    trials = np.random.default_rng(0).choice([1, -1, 0], (400, 1000), p=chances)
    margin = full * MARGINS["recall"] * 0.6
    caught = [exceeds(harm, margin) for harm in trials @ weights(1000).T / 1000]
    assert least <= np.mean(caught) <= most


def test_beating_a_live_release_that_is_below_chance_is_not_being_better():
    tied, guessing = (replace(SOUND, recalled=[1] * n + [0] * (200 - n)) for n in (0, 20))
    assert measure(QUERIES, REFERENCES, tied, guessing, 1)[0].verdict == "passed"
    assert measure(QUERIES, REFERENCES, tied, SOUND, 1)[0].verdict == "better"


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


@pytest.mark.parametrize("system", ["default", "paper"])
def test_shuffled_replies_under_another_name_do_not_go_live(gated, tmp_path, unreported, system):
    live, february = live_id(gated), write_tsv(tmp_path / "february.tsv", shuffled(PAIRS))
    verdict = rerun(gated, february, overrides=[f"chat.system={system}"])["promote"]
    assert (live_id(gated), verdict.outcome) == (live, "Rejected")
    assert "worse" in verdicts(verdict, "old")


@pytest.mark.parametrize("retrain", [True, False])
@pytest.mark.parametrize(("order", "outcome"), [(list, "Promoted"), (shuffled, "Rejected")])
def test_a_new_corpus_must_be_better_on_its_own_pairs(
    gated, tmp_path, unreported, retrain, order, outcome
):
    live = open_release(gated)
    other = str(write_tsv(tmp_path / "other.tsv", order(other_topic(2400))))
    verdict = (rerun(gated, other) if retrain else refresh(gated, corpus=(other,)))["promote"]
    assert verdict.outcome == outcome and "worse" in verdicts(verdict, "old")
    assert ("better" in verdicts(verdict, "new")) == (outcome == "Promoted")
    if retrain:  # the live release's test pairs are asked too
        asked = int(re.search(r"on (\d+) old pairs", verdict.summary)[1])
        assert asked > live.description.counts["valid"]["scored"]
    if outcome == "Promoted" and not retrain:  # the next refresh is not held to the old corpus
        write_tsv(tmp_path / "other.tsv", other_topic(2400)[10:])
        assert refresh(gated, starter="schedule")["promote"].outcome == "Promoted"


@pytest.mark.parametrize(
    ("starter", "outcome"), [("command", "Promoted"), ("schedule", "Rejected")]
)
def test_a_weaker_system_goes_live_only_by_hand(gated, starter, outcome):
    verdict = refresh(gated, overrides=("chat.system=paper",), starter=starter)["promote"]
    assert verdict.outcome == outcome and "worse" in verdicts(verdict, "old")
    assert "  recall at 1 of 10: " in verdict.summary


def test_a_weaker_preset_goes_live_with_the_comparison(gated, unreported):
    untrained = ["ranker.base=none", "ranker.layers=1", "ranker.steps=1", "triage.encoder=none"]
    verdict = rerun(gated, preset="standard", overrides=[*untrained, "generator.layers=1"])
    assert verdict["promote"].outcome == "Promoted"
    assert "worse" in verdicts(verdict["promote"], "old")


def test_leaving_the_sample_is_never_rejected(gated, tmp_path, unreported):
    build(tmp_path / "first")
    few = write_tsv(tmp_path / "few.tsv", PAIRS[:25])
    assert build(tmp_path / "first", few, starter="schedule")["promote"].outcome == "Promoted"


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
    assert "Not scored on the old pairs: it trained on" in verdict.summary
