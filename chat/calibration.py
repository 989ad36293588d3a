"""How `default` weighs its signals, and how sure it may be."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..storage.files import read_json

# These tell a real reply from others, so `calibrate` fits their weights on the user's own pairs.
FITTED = ("fit", "support", "overlap")
# No line-up can show the rest. `benchmarks/weights.py` fits them on ratings, in the same units.
RATED = {"closeness": 4.0, "meaning": 6.0, "borrowed": -0.5, "mismatch": -0.6}
RATED |= {"stranger": -1.6, "question": -1.7}
# The log-odds that a reply is rated as fitting, from the same script.
ODDS, ODDS_AT_ZERO = {"score": 0.15}, -0.8

SHARES = np.linspace(0, 0.5, 101)  # of validation queries, for which confidences are stored
UNFITTED_THRESHOLD = 0.35

Values = TypeVar("Values", float, np.ndarray)


@dataclass(frozen=True)
class Calibration:
    weights: dict[str, float]  # of the `FITTED` signals
    confidences: list[float] | None = None  # what each of `SHARES` fell below
    pairs: int = 0  # that it was fitted on

    @classmethod
    def read(cls, path: Path) -> "Calibration":
        """Format version 1 has other signals too, no `support`, and no `confidences`."""
        stored = read_json(path)
        weights = {name: stored["weights"].get(name, 0) for name in FITTED}
        return cls(weights, stored.get("confidences"), stored["pairs"])

    def score(self, signals: Mapping[str, Values]) -> Values:
        """The weighted sum of those that are given."""
        weights = self.weights | RATED
        return sum(weights.get(name, 0) * values for name, values in signals.items())  # type: ignore[return-value]

    def confidence(self, signals: Mapping[str, float]) -> float:
        """The chance that a reply with these signals fits, from 0 to 1."""
        odds = ODDS_AT_ZERO + ODDS["score"] * self.score(signals)
        return float(1 + np.tanh(odds / 2)) / 2

    def threshold(self, share: float) -> float:
        """The confidence that this share of validation queries fell below, and at most a half."""
        if not share or self.confidences is None:
            return UNFITTED_THRESHOLD if share else 0
        return min(0.5, float(np.interp(share, SHARES, self.confidences)))


# With nothing held out, the ranker has only learnt its pairs by heart, so like questions lead.
UNFITTED = Calibration({"fit": 1, "support": 0, "overlap": 0})
