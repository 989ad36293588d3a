"""Arithmetic in bytes, on CPUs that have it. Torch's unofficial operators are used only here."""

import numpy as np
import torch
from torch import Tensor, nn

from .device import has_vnni
from .layers import Attention, EncoderLayer
from .network import Generator, Network

MIN_WIDTH = 256  # in a narrower network, rounding the inputs costs more than it saves


def to_bytes(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each row as int8 whose largest part is 127, and what a step of 1 is worth in it."""
    scales = rows.abs().amax(1).clamp(min=1e-12) / 127
    return (rows / scales[:, None]).round_().to(torch.int8), scales


class Products:
    """Dot products with rows of bytes. They are whole numbers, so no batch rounds them its way."""

    def __init__(self, codes: np.ndarray) -> None:
        self.in_bytes = has_vnni()  # without, torch multiplies bytes in a loop, slower than floats
        self.codes = torch.from_numpy(codes if self.in_bytes else codes.astype(np.float32))

    def __call__(self, queries: np.ndarray) -> np.ndarray:
        """[queries, rows]"""
        multiply, dtype = (torch._int_mm, "i4") if self.in_bytes else (torch.mm, "f4")
        # Torch's own aligned blocks are not reused once freed, and pile up to gigabytes.
        out = np.empty((len(queries), len(self.codes)), dtype)
        rows = torch.from_numpy(queries).to(self.codes.dtype)
        multiply(rows, self.codes.T, out=torch.from_numpy(out))
        return out


class Int8Linear(nn.Module):
    """A linear layer in bytes. Each input row has its own scale, so its batch changes nothing."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        weight, scales = to_bytes(weight)
        self.packed = torch.ops.onednn.qlinear_prepack(weight, None)
        self.scales = scales / 127
        self.zeros = torch.zeros(len(scales), dtype=torch.int64)
        self.bias = torch.zeros(len(scales)) if bias is None else bias.detach()
        # The byte for zero, and a half so that truncating rounds. A scalar would not vectorise.
        self.middle = torch.full(weight.shape[1:], 128.5)
        self.multiply = torch.ops.onednn.qlinear_pointwise.default

    def forward(self, x: Tensor) -> Tensor:
        peaks = x.abs().amax(-1, keepdim=True)
        # By way of int16, since the cast from floats to unsigned bytes is not vectorised.
        rounded = torch.addcdiv(self.middle, x, peaks, value=127).short().byte()
        weight = self.packed, self.scales, self.zeros
        y = self.multiply(rounded, 1.0, 128, *weight, None, 1.0, 0, torch.float32, "none", [], "")
        return torch.addcmul(self.bias, y, peaks, out=y)

    __call__ = forward  # looking for hooks costs a tenth as much as a small product


def suits_int8(network: Network) -> bool:
    """Whether int8 is faster and safe. Without VNNI, sums of byte products overflow."""
    widths = [part.width for part in network.modules() if isinstance(part, Attention)]
    wide = bool(widths) and min(widths) >= MIN_WIDTH
    return wide and network.device.type == "cpu" and has_vnni()


def to_int8(network: Network) -> None:
    """Replace the network's linear layers. It can no longer be trained."""
    if isinstance(network, Generator):
        network.untie_output()
    for part in list(network.modules()):
        if isinstance(part, EncoderLayer):
            join_projections(part.attention)
        if isinstance(part, Attention):
            # Padding changes the last bit of a float sum, and rounding to bytes would magnify it.
            part.precision = torch.float64
        for name, child in part.named_children():
            if isinstance(child, nn.Linear):
                setattr(part, name, Int8Linear(child.weight, child.bias))


def join_projections(attention: Attention) -> None:
    """Make one layer of self-attention's projections, so that their input is rounded once."""
    layers = attention.query, attention.key_value
    weight, bias = map(torch.cat, zip(*((each.weight, each.bias) for each in layers), strict=True))
    attention.joined = Int8Linear(weight, bias)
    del attention.query, attention.key_value
