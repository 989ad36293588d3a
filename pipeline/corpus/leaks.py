"""The leak audit: held-out pairs that the training data gives away."""

from collections import defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

ALIKE = 0.8
NO_LEAK, NEAR, EXACT = range(3)  # of two kinds, the greater counts
AUDITED = ["context", "response", "near_context_key", "near_response_key"]


def leak_kinds(held_out: pa.Table, train: Iterable[pa.Table]) -> np.ndarray:
    """The kind of each held-out pair. The training pairs come in any number of tables.

    A near leak has a training pair's context, punctuation apart, or its reply under a like context.
    """
    kinds = np.full(len(held_out), NO_LEAK)
    by_reply = defaultdict(list)
    for at, row in enumerate(held_out.select(AUDITED).to_pylist()):
        by_reply[row["near_response_key"]].append((at, row["context"], row["response"]))
    for rows in train if len(held_out) else ():
        same_context = pc.is_in(held_out["near_context_key"], rows["near_context_key"])
        kinds = np.maximum(kinds, NEAR * same_context.to_numpy())
        same_reply = pc.is_in(rows["near_response_key"], held_out["near_response_key"])
        for row in rows.select(AUDITED).filter(same_reply).to_pylist():
            for at, context, response in by_reply[row["near_response_key"]]:
                if context == row["context"] and response == row["response"]:
                    kinds[at] = EXACT
                elif kinds[at] == NO_LEAK and alike(context, row["context"]):
                    kinds[at] = NEAR
    return kinds


def alike(one: str, other: str) -> bool:
    # The ratio cannot exceed this, and a common reply brings thousands of unlike contexts.
    shared = min(sum(map(other.__contains__, one)), len(other))
    if 2 * shared / (len(one) + len(other)) < ALIKE:
        return False
    return SequenceMatcher(None, one, other, autojunk=False).ratio() >= ALIKE
