"""Recall at 1 of 10: whether a scoring function puts the true reply above nine others."""

from collections.abc import Sequence

import numpy as np

DISTRACTORS = 9


def line_ups(references: Sequence[str]) -> np.ndarray | None:
    """Rows of `references`, as [examples, 10] with the true one first. None if there are too few.

    No distractor has the true reply's text, since nothing could tell the two apart.
    """
    rng = np.random.default_rng(0)
    _, texts = np.unique(np.array(references, dtype=object), return_inverse=True)
    rows = []
    for row, text in enumerate(texts):
        others = np.flatnonzero(texts != text)
        if len(others) < DISTRACTORS:
            return None
        rows.append([row, *rng.choice(others, DISTRACTORS, replace=False)])
    return np.array(rows) if rows else None


def recalled(scores: np.ndarray) -> np.ndarray:
    """`scores` is laid out as `line_ups`. A tie is a miss, or a constant would get 100%."""
    return scores[:, 0] > scores[:, 1:].max(axis=1)
