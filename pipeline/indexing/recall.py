"""Choose how hard an approximate index searches, and measure what it then finds."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...chat.search.selection import Hits
from ...storage.cache import File
from ...storage.files import read_json

K = 5
TARGET = 0.985  # leaves a margin over 0.95 for queries unlike these
STEP = 2**0.5
TIE = 1e-6
RETUNE = 0.1  # the share of an index's items that may come or go before it is tuned again

Effort = dict[str, int]
# Given the effort and the numbers of some questions, the K + 1 best hits of each.
Search = Callable[[Effort, np.ndarray], Sequence[Hits]]


class Tuned(NamedTuple):
    """A release's approximate index, whose tuning serves the next one too."""

    file: File
    about: dict[str, Any]  # its effort and recall, and the items `changed` since they were found


def still_tuned(index: File, about: File, places: np.ndarray) -> Tuned | None:
    """The index's tuning, unless too much has changed. `places` has each item's there, or -1."""
    before, kept = read_json(about.checked()), int(np.count_nonzero(places >= 0))
    changed = before.get("changed", 0) + (before.pop("items") - kept) + (len(places) - kept)
    if "effort" not in before or changed > RETUNE * len(places):
        return None
    return Tuned(index, before | {"changed": changed})


def tuned(
    search: Search, exact: Sequence[Hits], own: np.ndarray, least: Effort, most: Effort
) -> dict[str, Any]:
    """The effort that half of the questions need, and its recall at K on the other half."""

    def recall(effort: Effort, asked: np.ndarray) -> float:
        found = zip(asked, search(effort, asked), strict=True)
        return float(np.mean([share_found(hits, exact[at], own[at]) for at, hits in found]))

    tuning, measuring = np.arange(0, len(exact), 2), np.arange(1, len(exact), 2)
    effort, reached = least, recall(least, tuning)
    while reached < TARGET and effort != most:
        raised = {name: min(most[name], int(STEP * value) + 1) for name, value in effort.items()}
        steps = [effort | {name: value} for name, value in raised.items() if value != effort[name]]
        best, step = max(((recall(step, tuning), step) for step in steps), key=lambda s: s[0])
        # Where neither helps alone, raising only one could run it to its limit for nothing.
        effort, reached = (step, best) if best > reached else (raised, recall(raised, tuning))
    measured = round(recall(effort, measuring), 4)
    return {"effort": effort, "recall_at_5": measured, "queries": len(measuring)}


def share_found(hits: Hits, exact: Hits, own: int) -> float:
    """Recall at K for one question, leaving out its own context. A tie counts as found."""
    found, wanted = ([score for item, score in each if item != own][:K] for each in (hits, exact))
    return sum(score >= wanted[-1] - TIE for score in found) / len(wanted) if wanted else 1.0
