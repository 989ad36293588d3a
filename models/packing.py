"""Random batches without padding. Tokens lie end to end, and only attention sees them in rows.

Batches of like length need no packing, but each one's replies all end at the same place, and a
generator learns more slowly from them.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .device import on_device

ROW = 64  # tokens of both sides, roughly; attention costs more in longer rows
STEP = 16  # token counts are rounded up to this, since the CPU compiles a kernel for each shape


class Moves(NamedTuple):
    """Where each place of a result comes from. A hole holds anything, and passes no gradient."""

    sources: Tensor
    holes: Tensor


class Move(torch.autograd.Function):
    """`index_select` without repeats, whose gradient is then the move back."""

    @staticmethod
    def forward(context: Any, x: Tensor, there: Moves, back: Moves) -> Tensor:
        context.back = back
        return x.index_select(0, there.sources)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        sources, holes = context.back
        return gradients[0].index_select(0, sources).index_fill_(0, holes, 0), None, None


class Side:
    """The contexts of a batch, or its replies, given each text's length and row."""

    def __init__(self, lengths: np.ndarray, rows: np.ndarray, device: torch.device) -> None:
        def moves(sources: np.ndarray) -> Moves:
            return Moves(
                *(on_device(a, device) for a in (sources.clip(0), np.where(sources < 0)[0]))
            )

        texts = np.repeat(np.arange(len(lengths)), lengths)
        places = np.arange(len(texts)) - (lengths.cumsum() - lengths)[texts]
        sizes, order = np.bincount(rows[texts]), rows[texts].argsort(kind="stable")
        self.shape = len(sizes), -(-sizes.max() // 4) * 4
        filled = np.arange(self.shape[1]) < sizes[:, None]
        tokens = np.full(self.shape, -1)  # by slot
        tokens[filled] = order
        slots = np.full(-(-len(texts) // STEP) * STEP, -1)  # by token
        slots[order] = np.flatnonzero(filled)
        self.to_rows, self.to_tokens = moves(tokens.ravel()), moves(slots)
        self.owners = on_device(np.where(filled, texts[tokens], -1), device)
        self.texts, self.places = (
            on_device(np.resize(a, len(slots)), device) for a in (texts, places)
        )

    def spread(self, x: Tensor) -> Tensor:
        """[tokens, width] to [rows, row length, width]."""
        return Move.apply(x, self.to_rows, self.to_tokens).view(*self.shape, -1)

    def collect(self, x: Tensor) -> Tensor:
        return Move.apply(x.flatten(0, 1), self.to_tokens, self.to_rows)

    def mask(self, keys: "Side") -> Tensor:
        """A token sees its own pair. An empty slot sees all, so that its softmax is a number."""
        owners = self.owners[:, None, :, None]
        return (owners == keys.owners[:, None, None]) | (owners < 0)


def packed(lengths: np.ndarray, device: torch.device) -> tuple[Side, Side]:
    """`lengths` is [2, pairs]. A pair's two texts get the same row of their sides."""
    totals = lengths.sum(0)
    used = np.zeros(max(1, min(len(totals), totals.sum() // max(ROW, totals.max()))), int)
    rows = np.empty(len(totals), int)
    for at in (-totals).argsort(kind="stable"):
        rows[at] = used.argmin()
        used[rows[at]] += totals[at]
    return Side(lengths[0], rows, device), Side(lengths[1], rows, device)
