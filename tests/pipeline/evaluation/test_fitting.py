import numpy as np
import pytest
from scipy.special import expit

from huiying.chat.turn import Candidate
from huiying.pipeline.evaluation.fitting import Trial, fit, fit_curve


def test_the_confidence_curve_recovers_known_odds():
    rng = np.random.default_rng(0)
    scores = rng.normal(10, 2, 20_000)
    hits = rng.random(len(scores)) < expit(0.7 * scores - 6)
    assert fit_curve(scores, hits) == pytest.approx((0.7, -6), rel=0.05)


def test_only_a_signal_that_tells_the_real_reply_gets_weight():
    rng = np.random.default_rng(0)
    line_ups = rng.normal(0, 0.1, (300, 10, 6)) * [1, 1, 0, 0, 0, 0]
    line_ups[:, 0, 0] += 0.2  # the best weight for it is 0.2 / 0.1² = 20
    texts = [f"第{number}个回复" for number in range(300)]
    pools = [([Candidate(t, "retrieved")], ten[:1]) for t, ten in zip(texts, line_ups, strict=True)]

    fitted = fit(Trial(texts, texts, line_ups, pools))

    weights = fitted.weights
    assert weights["fit"] == pytest.approx(20, rel=0.15) and weights["overlap"] < 2
    slope, intercept = fitted.curve
    confidences = expit(slope * line_ups[:, 0, 0] * weights["fit"] + intercept)
    assert (confidences < fitted.threshold(0.1)).sum() == 30
