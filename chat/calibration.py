"""What the `calibrate` stage fits for `default`: its weights, and how sure it may be."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..storage.files import read_json

SIGNALS = ("fit", "overlap", "agreement", "length", "question", "closeness")
SHARES = np.linspace(0, 0.5, 101)  # of validation queries, for which thresholds are stored
UNFITTED_THRESHOLD = 0.2


@dataclass(frozen=True)
class Calibration:
    weights: dict[str, float]  # by signal
    curve: list[float] | None = None  # the slope and intercept of confidence, if it was fitted
    thresholds: list[float] | None = None  # the confidence at each of `SHARES`
    pairs: int = 0  # that it was fitted on
    validation: dict[str, float] = field(default_factory=dict)  # its scores on those

    @classmethod
    def read(cls, path: Path) -> "Calibration":
        return cls(**read_json(path))

    def confidence(self, signals: dict[str, float], closeness: float) -> float:
        """The chance that a candidate is the real reply among ten, from 0 to 1.

        With no validation pairs to fit a curve on, it is the candidate's closeness.
        """
        if self.curve is None:
            return closeness
        slope, intercept = self.curve
        score = confidence_score(in_order(signals), in_order(self.weights))
        return float(1 + np.tanh((slope * score + intercept) / 2)) / 2

    def threshold(self, share: float) -> float:
        """The confidence that this share of the validation queries fell below."""
        if not share or self.thresholds is None:
            return UNFITTED_THRESHOLD if share else 0
        return float(np.interp(share, SHARES, self.thresholds))


# With nothing held out, the ranker has only learnt its pairs by heart, so like questions lead.
UNFITTED = Calibration(dict.fromkeys(SIGNALS, 0.0) | {"fit": 1, "closeness": 20})


def confidence_score(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The part of a score that compares across queries, and that confidence rests on."""
    return table @ (weights * np.isin(SIGNALS, ["fit", "closeness"]))


def in_order(named: dict[str, float]) -> np.ndarray:
    """A value for each signal, as a vector."""
    return np.array([named[name] for name in SIGNALS])
