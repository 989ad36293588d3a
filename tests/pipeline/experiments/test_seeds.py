import numpy as np
import pytest
from scipy import stats

from huiying.pipeline.evaluation.bootstrap import RESAMPLES, Estimate
from huiying.pipeline.evaluation.claims import Claim, judge, judge_speed
from huiying.pipeline.evaluation.seeds import over_seeds, pooled
from huiying.pipeline.runtime.driver import Driver
from huiying.pipeline.runtime.request import Request
from huiying.settings import load_settings
from huiying.storage.errors import UserError
from huiying.text.wording import Wording

CLAIM = Claim(Wording("It wins"), "ours", ["theirs"], ["bleu_1"])
NOISE = np.r_[0, np.random.default_rng(0).standard_normal(RESAMPLES)]


def verdict(margins, noise=0.01):
    seeds = [
        {"ours": {"bleu_1": m + noise * NOISE}, "theirs": {"bleu_1": 0 * NOISE}} for m in margins
    ]
    return judge(CLAIM, *seeds)["verdict"]


def test_one_seed_sets_every_network_and_a_networks_own_still_wins():
    settings = load_settings(["seed=7", "generator.seed=2"])
    assert settings.seeds() == dict.fromkeys(settings.seeds(), 7) | {"generator.seed": 2}
    assert settings.reseeded(1) == load_settings(["seed=8", "generator.seed=3"])
    assert settings.split == load_settings().split and settings.chat.seed == 0
    with pytest.raises(UserError, match="setting seed = '-1'"):
        load_settings(["seed=-1"])


@pytest.mark.parametrize("values", [[1, 2, 4], [3, 1, 4, 1, 5, 9]])
def test_without_noise_from_the_pairs_the_interval_is_students(values):
    figure = over_seeds([value + 0 * NOISE for value in values])
    low, high = stats.t.interval(0.95, len(values) - 1, np.mean(values), stats.sem(values))
    assert figure["high"] - figure["low"] == pytest.approx(high - low, rel=0.15)
    assert (figure["value"], figure["sd"]) == pytest.approx((np.mean(values), stats.tstd(values)))


def test_seeds_that_agree_leave_the_pairs_interval_and_differences_stay_paired():
    assert Estimate.of(pooled([NOISE] * 3)) == pytest.approx(Estimate.of(NOISE))
    luck = [value + NOISE for value in (0, 5, 9)]
    assert pooled([one + 1 for one in luck]) - pooled(luck) == pytest.approx(1)


def test_a_claim_must_hold_across_seeds_and_pairs():
    assert [verdict([margin]) for margin in (1, -1)] == ["held", "failed"]
    assert [verdict([s * 1, s * 1.1, s * 1.2]) for s in (1, -1)] == ["held", "failed"]
    assert verdict([1, 1.1, -0.2]) == verdict([0.1, 1, 3]) == "within noise"
    assert verdict([1, 1.1, 1.2], noise=1) == verdict([*[1] * 20, -0.1]) == "within noise"


def test_the_speed_claim_must_hold_for_every_seed():
    def timed(ratio):
        times = {"seq2seq": ratio, "generator": 1}
        return {name: {"device": "cuda", "seconds_per_epoch": s} for name, s in times.items()}

    assert judge_speed(timed(7), timed(5))["verdict"] == "within noise"


def test_each_seed_trains_again_and_the_results_are_gathered_once(workspace):
    driver, calls = Driver(Request(str(workspace.root), experiment=True, seeds=3)), []

    def runner(stages):
        calls.extend((stage.name, driver.run.settings.ranker.seed) for stage in stages)
        driver.results |= {stage.name: driver.run.settings.seed for stage in stages}

    driver.with_each_seed([driver.stages[n] for n in ("ranker", "evaluate", "results")], runner)
    assert calls == [*((n, s) for s in range(3) for n in ("ranker", "evaluate")), ("results", 0)]
    assert [made["evaluate"] for made in driver.run.earlier_seeds] == [0, 1]


@pytest.mark.parametrize(
    "asked",
    [{"seeds": 2}, {"experiment": True, "seeds": 0}]
    + [{"experiment": True, "name": name} for name in ("../up", "", "live", ".hidden")],
)
def test_a_wrong_request_is_refused_at_once(asked):
    with pytest.raises(UserError, match="experiment"):
        Request(**asked).checked()
