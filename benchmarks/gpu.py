"""One epoch at `paper` size on a GPU, with nothing left out for warm-up."""

from argparse import Namespace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from harness import Line, NotMeasured, Row, given, interleaved

from huiying.models.sequences import Pairs

from .jobs import packed, shape_for, subset, token_ids, train, write_job
from .training import gpu_name

PAIRS = 400_000  # as in the paper; a smaller corpus is repeated
# Dense bf16 TFLOP/s, as NVIDIA gives them. The first that is part of the card's name counts.
PEAKS = {"H100 PCIe": 756, "H100 NVL": 835, "H200 NVL": 835, "H100": 989, "H200": 989, "A100": 312}


def operations(shape: dict[str, Any], pairs: Pairs) -> int:
    """Six for each weight that a real token is multiplied by. Attention's scores are left out."""
    width, layers = shape["width"], shape["layers"]
    # Cross-attention adds as much to either side: keys and values, or queries and outputs.
    weights = layers * (6 * width + 2 * shape["feed_forward"]) * width + shape["dimensions"] * width
    contexts, responses = len(pairs.contexts.ids), len(pairs.responses.ids)
    return 6 * (weights * (contexts + responses) + width * shape["vocabulary"] * responses)


def measure(options: Namespace, scratch: Path) -> Row:
    if not gpu_name():
        raise NotMeasured("no GPU")
    given(options, "corpus")
    pairs = token_ids(options, scratch)
    pairs = subset(pairs, np.resize(np.arange(len(pairs)), PAIRS))
    shape, no_pairs = shape_for(pairs, options.smoke), packed([])

    def ours(number: int) -> dict[str, Any]:
        return train(
            write_job(scratch / str(number), shape, pairs, no_pairs, None, seed=number), {}
        )

    raw = interleaved({"ours": ours}, options.rounds)
    seconds = [history["seconds"] for history in raw["ours"]]
    speed = operations(shape, pairs) / median(seconds) / 1e12
    peak = next((peak for card, peak in PEAKS.items() if card in gpu_name()), None)
    share = f"{speed / peak:.1%} of the card's {peak}" if peak else "the card's peak is not known"
    work = f"One epoch of {len(pairs):,} pairs, {gpu_name()}"
    line = Line(work, "The paper's figure for four K80s", "s", seconds, [300] * len(seconds))
    return Row([line], [f"{speed:.3g} TFLOP/s on real tokens; {share}."], raw)
