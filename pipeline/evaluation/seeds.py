"""Figures over several trainings, with intervals that cover the seeds as well as the test pairs."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from .bootstrap import Draws, Estimate


@cache
def seed_weights(seeds: int, resamples: int) -> np.ndarray:
    """How far each resample leans on each seed, as [1 + resamples, seeds].

    Resampling three seeds would give far too narrow an interval. These weights instead make the
    mean stray by Student's t times its standard error. They are the same for every system, so
    differences stay paired by seed.
    """
    rng = np.random.default_rng(0)
    normal = rng.standard_normal((resamples, seeds))
    scale = np.sqrt(seeds * rng.chisquare(seeds - 1, (resamples, 1)))
    return np.vstack([np.zeros(seeds), normal / scale])


def pooled(rows: Sequence[np.ndarray]) -> np.ndarray:
    """One figure's draws under each seed, as the draws of its mean."""
    draws = np.array(rows)
    mean = draws.mean(axis=0)
    if len(rows) == 1:
        return mean
    return mean + seed_weights(len(rows), len(mean) - 1) @ (draws[:, 0] - mean[0])


def pooled_draws(by_seed: Sequence[Draws]) -> Draws:
    return {metric: pooled([draws[metric] for draws in by_seed]) for metric in by_seed[0]}


def over_seeds(rows: Sequence[np.ndarray]) -> dict[str, Any]:
    """A figure's mean and interval. With several seeds, also its `sd` and each seed's value."""
    figure = Estimate.of(pooled(rows))._asdict()
    if len(rows) == 1:
        return figure
    values = [float(row[0]) for row in rows]
    return figure | {"sd": float(np.std(values, ddof=1)), "seeds": values}


def sign_of(figure: Mapping[str, Any]) -> int:
    """1 or -1 if the interval and every seed are on that side of zero, and otherwise 0."""
    sign = Estimate(*(figure[part] for part in Estimate._fields)).sign
    return sign if all(sign * value > 0 for value in figure.get("seeds", ())) else 0
