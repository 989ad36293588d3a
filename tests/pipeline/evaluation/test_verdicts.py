"""The headline and the published claims, on figures whose right verdict is known."""

import numpy as np
import pytest
from toy import toy_pairs

from huiying.pipeline.evaluation.claims import PUBLISHED, verdicts
from huiying.pipeline.evaluation.headline import headline
from huiying.pipeline.evaluation.metrics import statistics

QUERIES, REFERENCES = map(list, zip(*toy_pairs(120), strict=True))


def trained_on(device, seq2seq_seconds=1800):
    seconds = {"generator": 300, "seq2seq": seq2seq_seconds}
    return {name: {"device": device, "seconds_per_epoch": s} for name, s in seconds.items()}


def published_draws(noise, resamples=500):
    rng = np.random.default_rng(0)
    return {
        system: {
            metric: np.array([value, *value * rng.normal(1, noise, resamples)])
            for metric, value in row.items()
        }
        for system, row in PUBLISHED["table"].items()
    }


def outcomes(draws, training):
    return [claim["verdict"] for claim in verdicts([draws], [training])]


def test_the_published_figures_bear_out_every_claim_unless_they_are_noisy():
    assert outcomes(published_draws(1e-4), trained_on("cuda")) == ["held"] * 8
    assert outcomes(published_draws(0.3), trained_on("cuda"))[:7] == ["within noise"] * 7


def test_one_clear_loss_fails_a_claim():
    draws = published_draws(1e-4)
    draws["tfidf"]["bleu_3"] += 1
    draws["paper"]["bleu_1"] -= 0.2  # still the best, but by under 6%
    assert outcomes(draws, {})[:5] == ["failed", "held", "held", "failed", "held"]


def test_speed_is_judged_only_on_a_gpu():
    assert outcomes({}, trained_on("cuda", 900))[-1] == "failed"
    assert outcomes({}, trained_on("cpu"))[-1] == "not tested"
    mixed = trained_on("cuda") | {"seq2seq": trained_on("cpu")["seq2seq"]}
    assert outcomes({}, mixed)[-1] == "not tested"


def test_claims_are_not_tested_without_baselines_or_intervals():
    assert set(outcomes({"paper": published_draws(0)["paper"]}, {})) == {"not tested"}
    assert set(outcomes(published_draws(0, resamples=0), {})) == {"not tested"}


def headline_of(replies, pairs=120):
    draws = {
        name: statistics(QUERIES[:pairs], texts[:pairs], REFERENCES[:pairs]).draws
        for name, texts in (("default", replies), ("people", REFERENCES))
    }
    return headline(draws, "default", {"test": {"scored": pairs}})


@pytest.mark.parametrize(
    ("replies", "state", "fault"),
    [
        (REFERENCES, "good", "passes"),
        (QUERIES, "bad", "parrots"),
        (REFERENCES[:1] * 120, "bad", "same few replies"),
        ([""] * 120, "bad", "same few replies"),
        (REFERENCES[::-1], "unclear", "not clearly better"),
    ],
    ids=["right", "parrot", "constant", "silent", "unrelated"],
)
def test_no_control_gets_a_good_headline(replies, state, fault):
    found = headline_of(replies)
    assert found["state"] == state
    assert fault in found["detail"]


def test_a_test_set_too_small_for_an_interval_says_so():
    found = headline_of(REFERENCES, pairs=5)
    assert "too small for an interval" in found["title"]
    assert {check["state"] for check in found["checks"]} == {"unclear"}
