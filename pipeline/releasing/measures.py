"""The gate's measures, and how far each must move before that counts."""

from typing import Any

import numpy as np

from ...storage.releases import Release
from ..evaluation.bootstrap import weights
from ..evaluation.recall import DISTRACTORS

NETWORKS = ("retriever", "generator", "ranker")
SURE = 97.5  # the percentage of resamples in which the candidate must be worse: a 95% interval
# Resampling the pairs does not show how much two seeds differ. These shares of the live figure
# allow for it in tiny networks, trained on this many pairs. `leeway` narrows them for others.
SLACK, SLACK_PAIRS = {"recall": 0.1, "gain": 0.25}, 2000
LEAST_LEEWAY = 0.2  # a smaller loss is not worth a stale bot
COLLAPSE = 0.2  # the rise in a share of replies that counts as a collapse
CHANCE = 1 / (DISTRACTORS + 1)
TITLES = {
    "recall": "recall at 1 of 10",
    "gain": "gain",
    "echo": "the share of echoes",
    "top_10": "the share of the 10 commonest replies",
}


def networks(release: Release) -> list[str]:
    return [release.files[f"{network}/model.safetensors"].digest for network in NETWORKS]


def leeway(live: Release, candidate: Release) -> float:
    """The share of `SLACK` that the luck of training can explain."""
    if networks(live) == networks(candidate):
        return LEAST_LEEWAY
    # By the live release alone: a candidate earns no leeway by having lost its data.
    if live.description["preset"] == "demo":  # its few steps are the same for any corpus
        return 1
    return max(LEAST_LEEWAY, min(1, (SLACK_PAIRS / live.description["counts"]["train"]) ** 0.5))


def judge(
    queries: list[str],
    references: list[str],
    old: dict[str, Any],
    new: dict[str, Any],
    leeway: float,
) -> list[dict[str, Any]]:
    """A row for each measure, from the live release's answers and the candidate's."""
    from ..evaluation.metrics import statistics

    live, candidate = (
        statistics(queries, one["replies"], references, as_array(one.get("recalled"))).draws
        for one in (old, new)
    )
    rows = []
    for name in filter(live.__contains__, TITLES):
        if name in SLACK:
            harm, allowed = live[name] - candidate[name], leeway * SLACK[name] * abs(live[name][0])
        else:
            harm, allowed = candidate[name] - live[name], COLLAPSE
        rows.append(table_row(TITLES[name], live[name][0], candidate[name][0], harm, allowed))
    if new.get("stored_fit") and old.get("valid_fit"):
        # A system that matches queries to replies can hide for long that its pairs are mixed up.
        usual = float(np.mean(old["valid_fit"]))
        fit = weights(len(new["stored_fit"])) @ new["stored_fit"] / len(new["stored_fit"])
        if usual > 2 * CHANCE:
            title = "the share of stored replies that fit their context"
            rows.append(table_row(title, usual, fit[0], (usual + CHANCE) / 2 - fit, 0))
    return rows


def as_array(values: list[float] | None) -> np.ndarray | None:
    return None if values is None else np.array(values)


def table_row(
    title: str, live: float, candidate: float, harm: np.ndarray, allowed: float
) -> dict[str, Any]:
    """`harm` is measured on the pairs as they stand, and then on each resample."""
    worse = len(harm) > 1 and harm[0] > allowed and np.percentile(harm[1:], 100 - SURE) > 0
    figures = {"live": round(float(live), 3), "candidate": round(float(candidate), 3)}
    return {"measure": title, **figures, "verdict": "worse" if worse else "passed"}
