"""Paired bootstrap intervals: every system is measured on the same resamples of the pairs."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

RESAMPLES = 1000
MIN_EXAMPLES = 30  # with fewer, percentile intervals are far too narrow
SIGNATURE = f"bootstrap:paired|resamples:{RESAMPLES}|level:95|seed:0"

Draws = dict[str, np.ndarray]  # by metric, its figure under each row of `weights`


class Estimate(NamedTuple):
    """A figure and its 95% interval, which too few pairs do not have."""

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, draws: np.ndarray) -> "Estimate":
        if len(draws) == 1:
            return cls(float(draws[0]))
        return cls(float(draws[0]), *np.percentile(draws[1:], [2.5, 97.5]).tolist())

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval is on that side of zero, and otherwise 0."""
        if self.low is None or self.high is None:
            return 0
        return (self.low > 0) - (self.high < 0)


@lru_cache(2)
def weights(examples: int) -> np.ndarray:
    """How often each resample holds each example, as [1 + resamples, examples].

    The first row is the data as it stands.
    """
    resamples = RESAMPLES if examples >= MIN_EXAMPLES else 0
    drawn = np.random.default_rng(0).multinomial(examples, [1 / examples] * examples, resamples)
    return np.vstack([np.ones(examples), drawn])


def estimates(draws: Draws) -> dict[str, Estimate]:
    return {name: Estimate.of(row) for name, row in draws.items()}


def differences(one: Draws, other: Draws) -> dict[str, Estimate]:
    """On the metrics that both have. They must have answered the same pairs."""
    return estimates({name: one[name] - other[name] for name in one if name in other})
