"""Fit the weights, the confidence curve and the fallback threshold of `default`."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from ...chat.bot import BATCH, Bot
from ...chat.calibration import SHARES, SIGNALS, Calibration, confidence_score
from ...chat.choosers.default import objection
from ...chat.choosers.signals import signals
from ...chat.systems import SYSTEMS, System
from ...chat.turn import Candidate
from ..runtime.run import Progress
from .metrics import Statistics, statistics
from .recall import line_ups, recalled
from .scoring import HeldOut

MAX_PAIRS = 1000
AGREEMENTS = (0.5, 0.75, 1, 1.25, 1.5, 2)
WORD_PRICES = (0.06, 0.08, 0.1, 0.12)  # the agreement that a word must bring to pay its way
OVERLAP_SHARES = (1, 0.75)
# Line-ups cannot show these two weights. They come from a regression on model-labelled ratings of
# 2,524 replies to 600 validation queries, in the units of a `fit` weight of about 15.
CLOSENESS, QUESTION = 7, -1.5
# Agreement buys BLEU with blandness, so it may cost only this much.
DIVERSITY_KEPT = 0.82  # of the real replies' Distinct-2
RECALL_LOST = 0.005


@dataclass(frozen=True)
class Trial:
    """The signals for validation pairs, kept so that trying other weights costs no network."""

    queries: list[str]
    references: list[str]
    line_ups: np.ndarray  # [pairs, 10, signals], the real reply first
    pools: list[tuple[list[Candidate], np.ndarray]]  # the allowed candidates, and their signals

    @classmethod
    def of(
        cls, bot: Bot, pairs: Path, progress: Progress, system: System = SYSTEMS["default"]
    ) -> "Trial | None":
        queries, references = (side[:MAX_PAIRS] for side in HeldOut.read(pairs))
        if (rows := line_ups(references)) is None:
            return None
        given = [
            Candidate(text, "given", words=bot.assets.segmenter.cut(text)) for text in references
        ]
        tens: list[np.ndarray] = []
        pools: list[tuple[list[Candidate], np.ndarray]] = []
        # On one thread: the weights name the release, so even their last digit must repeat.
        for start in range(0, len(queries), BATCH):
            turns = bot.gather(system, queries[start : start + BATCH])
            lined = [[given[at] for at in ten] for ten in rows[start : start + BATCH]]
            allowed = [[c for c in t.candidates if not objection(t, c, set())] for t in turns]
            tens += signals(bot.scope, turns, lined)
            pools += zip(allowed, signals(bot.scope, turns, allowed), strict=True)
            progress(len(tens) / len(queries), f"{len(tens):,} of {len(queries):,} queries")
        return cls(queries, references, np.array(tens), pools)

    def scored(self, weights: np.ndarray) -> Statistics:
        replies = [
            pool[(table @ weights).argmax()].text if pool else "" for pool, table in self.pools
        ]
        hits = recalled(self.line_ups @ weights)
        return statistics(self.queries, replies, self.references, hits)


def fit(trial: Trial) -> Calibration | None:
    """The calibration that suits these pairs, unless no query has a candidate."""
    if not any(pool for pool, _ in trial.pools):
        return None
    weights, figures = fit_weights(trial)
    winners = np.array([table[(table @ weights).argmax()] for pool, table in trial.pools if pool])
    best, scores = confidence_score(winners, weights), confidence_score(trial.line_ups, weights)
    slope, intercept = fit_curve(scores, np.arange(scores.shape[1]) == 0)
    return Calibration(
        weights=dict(zip(SIGNALS, weights.tolist(), strict=True)),
        curve=[slope, intercept],
        thresholds=expit(slope * np.quantile(best, SHARES) + intercept).tolist(),
        pairs=len(trial.queries),
        validation=figures,
    )


def fit_weights(trial: Trial) -> tuple[np.ndarray, dict[str, float]]:
    """First what tells the real reply from nine others, then as much agreement as pays."""
    evidence = trial.line_ups[..., :2]

    def surprise(weights: np.ndarray) -> float:
        return -log_softmax(evidence @ weights, axis=1)[:, 0].sum() + 0.01 * weights @ weights

    fit, overlap = minimize(surprise, [10, 10], bounds=[(0, None)] * 2).x
    choices = [np.array([fit, overlap, 0, 0, QUESTION, CLOSENESS])] + [
        np.array([fit, overlap * share, agreement, -agreement * price, QUESTION, CLOSENESS])
        for share, agreement, price in product(OVERLAP_SHARES, AGREEMENTS, WORD_PRICES)
    ]
    tried = [(weights, trial.scored(weights).values()) for weights in choices]
    plain = tried[0][1]
    people = statistics(trial.queries, trial.references, trial.references).values()
    diversity = min(DIVERSITY_KEPT * people["distinct_2"], plain["distinct_2"])
    sound = [
        (weights, figures)
        for weights, figures in tried
        if figures["distinct_2"] >= diversity and figures["recall"] >= plain["recall"] - RECALL_LOST
    ]
    return max(sound, key=lambda each: each[1]["bleu_2"] + each[1]["gain"])


def fit_curve(scores: np.ndarray, real: np.ndarray) -> tuple[float, float]:
    """A rising logistic curve from a score to the chance that its reply is the real one."""
    centre = scores.mean()

    def surprise(line: np.ndarray) -> float:
        logits = line[0] * (scores - centre) + line[1]
        return np.logaddexp(0, np.where(real, -logits, logits)).sum() + 0.1 * line @ line

    slope, middle = minimize(surprise, [0.1, 0], bounds=[(0.01, None), (None, None)]).x
    return float(slope), float(middle - slope * centre)
