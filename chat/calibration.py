"""How `default` weighs its signals, and how sure it may be.

The constants suit model-labelled ratings of replies. `benchmarks/weights.py` fits them anew.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..storage.files import read_json

PENALTIES = {"borrowed": -0.9, "mismatch": -0.7, "stranger": -1.0, "question": -2.6}
WEIGHTS = {"fit": 6, "support": 9, "coverage": 6, "overlap": 2, "closeness": 6, "meaning": 6}
# With nothing held out, the ranker has only learnt its pairs by heart, so like questions lead.
SMALL_CORPUS_WEIGHTS = {"fit": 1, "support": 5, "overlap": 2, "closeness": 16}
# The log-odds that a reply is rated as fitting.
ODDS = {"closeness": 3.1, "novelty": -0.59, "lift": 4.06, "mismatch": -0.32}
ODDS_AT_ZERO = -0.29

SHARES = np.linspace(0, 0.5, 101)  # of validation queries, for which confidences are stored
UNFITTED_THRESHOLD = 0.3


@dataclass(frozen=True)
class Calibration:
    """What the `calibrate` stage found on a release's validation queries."""

    pairs: int = 0  # how many it had; 0 if too few were held out
    confidences: list[float] | None = None  # what each of `SHARES` fell below

    @classmethod
    def read(cls, path: Path) -> "Calibration":
        stored = read_json(path)
        return cls(stored["pairs"], stored.get("confidences"))  # format version 1 has none

    def score(self, signals: Mapping[str, Any]) -> Any:
        """The weighted sum of the signals that are given, which may be arrays."""
        return weighted(signals, (WEIGHTS if self.pairs else SMALL_CORPUS_WEIGHTS) | PENALTIES)

    def threshold(self, share: float) -> float:
        """The confidence that this share of validation queries fell below, and at most a half."""
        if not share or self.confidences is None:
            return UNFITTED_THRESHOLD if share else 0
        return min(0.5, float(np.interp(share, SHARES, self.confidences)))


def confidence(signals: Mapping[str, float]) -> float:
    """The chance that a reply with these signals fits, from 0 to 1."""
    return float(1 + np.tanh((ODDS_AT_ZERO + weighted(signals, ODDS)) / 2)) / 2


def weighted(signals: Mapping[str, Any], weights: Mapping[str, float]) -> Any:
    return sum(weights.get(name, 0) * value for name, value in signals.items())
