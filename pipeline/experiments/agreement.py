"""How far raters agree. `marks` is [raters, items], with NaN where a rater gave none."""

import numpy as np


def coincidences(marks: np.ndarray) -> np.ndarray:
    """Krippendorff's table: how often two raters gave one item each pair of values."""
    values = np.unique(marks[~np.isnan(marks)])
    counts = (marks[:, :, None] == values).sum(axis=0)  # [items, values]
    counts = counts[counts.sum(axis=1) > 1]
    shares = counts / (counts.sum(axis=1, keepdims=True) - 1)
    return shares.T @ counts - np.diag(shares.sum(axis=0))


def exact_agreement(marks: np.ndarray) -> float | None:
    """How often two raters gave the same mark. None if no item was rated twice."""
    table = coincidences(marks)
    return float(table.trace() / table.sum()) if table.sum() else None


def ordinal_alpha(marks: np.ndarray) -> float | None:
    """Krippendorff's alpha: 1 is full agreement, 0 is chance. None if no two marks could differ."""
    table = coincidences(marks)
    totals = table.sum(axis=0)
    ranks = totals.cumsum() - totals / 2
    distances = np.subtract.outer(ranks, ranks) ** 2
    if not (expected := (np.outer(totals, totals) * distances).sum()):
        return None
    return float(1 - (totals.sum() - 1) * (table * distances).sum() / expected)
