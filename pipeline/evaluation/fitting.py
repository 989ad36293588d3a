"""Fit the weights of `default` on validation pairs, and see how sure it then is."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ...chat.bot import BATCH, Bot
from ...chat.calibration import FITTED, SHARES, UNFITTED, Calibration
from ..runtime.run import Progress
from .recall import line_ups
from .scoring import HeldOut

MAX_PAIRS = 1000
MAX_ANSWERED = 500


def fit(bot: Bot, valid: Path, progress: Progress) -> Calibration:
    """The calibration that suits these pairs, if their replies differ enough to be told apart."""
    queries, references = (side[:MAX_PAIRS] for side in HeldOut.read(valid))
    if (rows := line_ups(references)) is None:
        return UNFITTED
    progress(0, f"{len(queries):,} line-ups")
    bot.assets.calibration = UNFITTED  # signals do not depend on it
    given = [[references[row] for row in ten] for ten in rows]
    rated = (ten for at in batches(queries) for ten in bot.rate(queries[at], given[at], "default"))
    evidence = np.array([[[c.signals[name] for name in FITTED] for c in ten] for ten in rated])
    weights = dict(zip(FITTED, fit_weights(evidence).tolist(), strict=True))
    fitted = Calibration(weights, pairs=len(queries))
    progress(0.5, f"{len(queries[:MAX_ANSWERED]):,} replies")
    bot.assets.calibration = fitted
    return replace(fitted, confidences=confidences(bot, queries[:MAX_ANSWERED]))


def fit_weights(evidence: np.ndarray) -> np.ndarray:
    """The weights that best pick the real reply, which is the first of [pairs, 10, signals]."""

    def surprise(weights: np.ndarray) -> float:
        return -log_softmax(evidence @ weights, axis=1)[:, 0].sum() + 0.01 * weights @ weights

    count = evidence.shape[-1]
    return minimize(surprise, [5] * count, bounds=[(0, None)] * count).x.round(2)


def confidences(bot: Bot, queries: Sequence[str]) -> list[float]:
    """The confidence that each of `SHARES` of these queries falls below."""
    replies = (bot.reply_many(queries[at], system="default") for at in batches(queries))
    found = [reply.confidence or 0 for batch in replies for reply in batch]
    return np.quantile(found, SHARES).round(3).tolist()


def batches(queries: Sequence[str]) -> list[slice]:
    """One at a time, they stay on one thread. A calibration names a release, so it must repeat."""
    return [slice(start, start + BATCH) for start in range(0, len(queries), BATCH)]
