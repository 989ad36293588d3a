"""Repliers that understand nothing. A metric on which they do well proves nothing alone."""

import numpy as np

from ...chat.corpus import Visible
from .scoring import HeldOut

CONSTANT = "我也是，你不是我的了"  # common words, which BLEU rewards


def control_replies(visible: Visible, pairs: HeldOut) -> dict[str, list[str]]:
    rows = np.flatnonzero(visible.rows)
    count = len(pairs.queries)
    drawn = np.random.default_rng(0).choice(rows, count if len(rows) else 0)
    return {
        "random": [visible.corpus.value("response", row) for row in drawn] or [""] * count,
        "echo": pairs.queries,
        "constant": [CONSTANT] * count,
    }
