import json

import numpy as np
import pytest

from huiying.chat.calibration import SHARES, UNFITTED_THRESHOLD, Calibration
from huiying.pipeline.evaluation.fitting import fit_weights


def test_only_a_signal_that_tells_the_real_reply_gets_weight():
    evidence = np.random.default_rng(0).normal(0, 0.1, (300, 10, 3))
    evidence[:, 0, 0] += 0.2  # the best weight for it is 0.2 / 0.1² = 20
    telling, *idle = fit_weights(evidence)
    assert telling == pytest.approx(20, rel=0.15) and max(idle) < 2


def test_a_reply_that_more_likely_fits_than_not_is_never_below_the_threshold():
    calibration = Calibration({}, (0.3 + SHARES).tolist())
    assert [*map(calibration.threshold, (0, 0.1, 0.4))] == pytest.approx([0, 0.4, 0.5])


def test_version_1_keeps_its_fitted_weights_and_loses_its_other_confidence(tmp_path):
    weights = {"fit": 16, "overlap": 9, "agreement": 1.5, "closeness": 7}
    stored = {"weights": weights, "curve": [0.5, -6], "thresholds": [0.9] * 101, "pairs": 997}
    (path := tmp_path / "calibration.json").write_text(json.dumps(stored))
    calibration = Calibration.read(path)
    assert calibration.weights == {"fit": 16, "support": 0, "overlap": 9}
    assert calibration.threshold(0.1) == UNFITTED_THRESHOLD
