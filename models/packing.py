"""Pack texts end to end into rows, so that a batch of mixed lengths has little padding.

Batches of like length need no packing, but each one's replies all end at the same place, and a
generator learns more slowly from them.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .device import on_device

EMPTY = -1


class Packed(NamedTuple):
    """Where the tokens of a batch's texts lie. `padded[texts, places]` gives the rows."""

    texts: Tensor  # [rows, length]: each slot's text, or EMPTY
    places: Tensor  # [rows, length]: its place in that text
    slots: Tensor  # [tokens]: each token's slot among all rows, text by text

    def mask(self, keys: "Packed") -> Tensor:
        """A token sees its own text or pair. An empty slot sees all, or its softmax is NaN."""
        texts = self.texts[:, None, :, None]
        return (texts == keys.texts[:, None, None]) | (texts == EMPTY)


def pack(lengths: Tensor, row_tokens: int, multiple: int, device: torch.device) -> list[Packed]:
    """Each side of a batch whose lengths are [texts, sides]. A pair's sides get the same row.

    A row has at least about `row_tokens` over all sides. Its length is rounded up to a `multiple`,
    since the CPU compiles a kernel for each shape.
    """
    sizes = lengths.cpu().numpy()
    totals = sizes.sum(0)
    share = min(1, max(*sizes.max(0) / totals, row_tokens / totals.sum()))  # that one row holds
    widths = np.maximum(sizes.max(0), (totals * share).round().astype(int))
    widths += -widths % multiple
    count, used = max(1, min(totals // widths)), np.zeros_like(sizes)
    rows, starts = np.empty(len(sizes), int), np.empty_like(sizes)
    for at in np.argsort(-(sizes / widths).max(1), kind="stable"):  # the longest first
        filled = ((used[:count] + sizes[at]) / widths).max(1)
        rows[at] = row = filled.argmin() if filled.min() <= 1 else count  # the emptiest, or new
        count, starts[at] = max(count, row + 1), used[row]
        used[row] += sizes[at]
    return [
        lay_out(side, rows * width + start, (count, width), device)
        for side, start, width in zip(sizes.T, starts.T, widths, strict=True)
    ]


def lay_out(
    lengths: np.ndarray, first_slots: np.ndarray, shape: tuple[int, int], device: torch.device
) -> Packed:
    owners = np.repeat(np.arange(len(lengths)), lengths)
    within = np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]
    slots = first_slots[owners] + within
    texts, places = np.full(shape, EMPTY), np.zeros(shape, int)
    texts.flat[slots], places.flat[slots] = owners, within
    return Packed(*(on_device(array, device) for array in (texts, places, slots)))
