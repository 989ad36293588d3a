import json

import numpy as np
import pytest
from operating import gated

from huiying.chat import Bot
from huiying.chat.calibration import SHARES, UNFITTED_THRESHOLD, Calibration
from huiying.pipeline.evaluation.scoring import HeldOut

__all__ = ["gated"]


def test_the_stored_confidences_are_those_of_the_validation_queries(gated):
    bot = Bot.load(gated.root).for_evaluation()
    queries = HeldOut.read(bot.assets.files["valid.parquet"].path).queries
    found = np.array([reply.confidence for reply in bot.reply_many(queries)])
    bar = np.interp(0.3, SHARES, bot.assets.calibration.confidences)
    assert np.mean(found < bar) == pytest.approx(0.3, abs=0.05)


def test_a_reply_that_more_likely_fits_than_not_is_never_below_the_threshold():
    calibration = Calibration(500, (0.3 + SHARES).tolist())
    assert [*map(calibration.threshold, (0, 0.1, 0.4))] == pytest.approx([0, 0.4, 0.5])


def test_the_thresholds_of_version_1_are_of_another_confidence_and_are_passed_over(tmp_path):
    stored = {"weights": {"fit": 16}, "curve": [0.5, -6], "thresholds": [0.9] * 101, "pairs": 997}
    (path := tmp_path / "calibration.json").write_text(json.dumps(stored))
    assert Calibration.read(path).threshold(0.1) == UNFITTED_THRESHOLD
