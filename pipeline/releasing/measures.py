"""The gate's measures, and how far each must move before that counts."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...storage.releases import Release
from ..evaluation.bootstrap import Draws, Estimate, weights
from ..evaluation.recall import DISTRACTORS
from .answers import Answers

NETWORKS = ("retriever", "generator", "ranker")
# Resampling the pairs does not show how much two seeds differ. These shares of the live figure
# allow for it in tiny networks, trained on this many pairs. `margin_scale` narrows them for others.
MARGINS, MARGIN_PAIRS = {"recall": 0.1, "gain": 0.25}, 2000
LEAST_SCALE = 0.2  # a smaller loss is not worth a stale bot
# Gain rewards shared words, so it may fall as replies get better. Where recall is there to judge
# by, only a loss of this share of it counts.
GAIN_BESIDE_RECALL = 0.5
COLLAPSE = 0.2  # the rise in a share of replies that counts as a collapse
CHANCE = {"recall": 1 / (DISTRACTORS + 1), "gain": 0}
TITLES = {
    "recall": "recall at 1 of 10",
    "gain": "gain",
    "echo": "the share of echoes",
    "top_10": "the share of the 10 commonest replies",
}
STORED_FIT = "the share of stored replies that fit their context"


@dataclass(frozen=True)
class Measure:
    title: str
    live: float
    candidate: float
    verdict: Literal["worse", "passed", "better"]
    beats_chance: bool = False  # the candidate surely does better than random replies would

    def __str__(self) -> str:
        return f"{self.title} went from {self.live} to {self.candidate}"


def networks(release: Release) -> list[str]:
    """The digests of its weights."""
    return [release.files[f"{network}/model.safetensors"].digest for network in NETWORKS]


def margin_scale(live: Release, candidate: Release) -> float:
    """The share of `MARGINS` that the luck of training can explain."""
    if networks(live) == networks(candidate):
        return LEAST_SCALE
    # By the live release alone: a candidate earns no wider margin by having lost its data.
    if live.description.preset == "demo":  # its few steps are the same for any corpus
        return 1
    return max(LEAST_SCALE, min(1, (MARGIN_PAIRS / live.description.counts["train"]) ** 0.5))


def measure(
    queries: list[str], references: list[str], old: Answers, new: Answers, scale: float
) -> list[Measure]:
    """Set the candidate's answers (`new`) against the live release's (`old`)."""
    live, candidate = (draws(queries, references, answers) for answers in (old, new))
    measures = []
    for name in filter(live.__contains__, TITLES):
        before, after = live[name], candidate[name]
        if name in MARGINS:
            margin = scale * MARGINS[name] * abs(before[0])
            excused = GAIN_BESIDE_RECALL * abs(before[0]) if name == "gain" and new.recalled else 0
            worse = exceeds(before - after, max(margin, excused))
            learnt = exceeds(after - CHANCE[name], 0)
            better = learnt and exceeds(after - before, margin)
        else:
            worse, learnt, better = exceeds(after - before, COLLAPSE), False, False
        figures = rounded(before[0]), rounded(after[0])
        verdict: Literal["worse", "passed", "better"]
        verdict = "worse" if worse else "better" if better else "passed"
        measures.append(Measure(TITLES[name], *figures, verdict, learnt))
    return measures


def stored_fit(old: Answers, new: Answers) -> list[Measure]:
    """Whether the candidate's stored replies still fit their contexts, if the ranker can tell.

    A system that matches queries to replies can hide for long that its pairs are mixed up.
    """
    if not (old.asked_fit and old.stored_fit and new.stored_fit):
        return []
    # The stored pairs fit better than held-out ones, unless a refresh brought in another corpus.
    usual, chance = float(min(np.mean(old.asked_fit), np.mean(old.stored_fit))), CHANCE["recall"]
    if usual <= 2 * chance:
        return []
    fit = weights(len(new.stored_fit)) @ new.stored_fit / len(new.stored_fit)
    worse = exceeds((usual + chance) / 2 - fit, 0)
    return [Measure(STORED_FIT, rounded(usual), rounded(fit[0]), "worse" if worse else "passed")]


def draws(queries: list[str], references: list[str], answers: Answers) -> Draws:
    from ..evaluation.metrics import statistics

    recalled = np.array(answers.recalled) if answers.recalled else None
    return statistics(queries, answers.replies, references, recalled).draws


def exceeds(difference: np.ndarray, margin: float) -> bool:
    """Whether a difference is over the margin, and its 95% interval is above zero.

    It is given for the pairs as they stand, and then for each resample.
    """
    estimate = Estimate.of(difference)
    return bool(estimate.value > margin and estimate.sign > 0)


def rounded(figure: float) -> float:
    return round(float(figure), 3)
