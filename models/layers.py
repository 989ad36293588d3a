"""Building blocks that several networks share."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Embedding(nn.Embedding):
    """Kept small and scaled up on use: Adam's steps would barely move weights of unit size."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) * self.embedding_dim**0.5

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=self.embedding_dim**-0.5)


class Dropout(nn.Dropout):
    """On a CPU, drawing the mask is the cost of dropout, so each 64-bit draw serves four units."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not self.p or input.is_cuda:
            return super().forward(input)
        draws = torch.empty(-(-input.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        noise = draws.view(torch.int16)[: input.numel()].view(input.shape)
        keep = noise >= round(self.p * 2**16) - 2**15
        return input * keep.to(input.dtype) / (1 - self.p)


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, **how: Any
) -> Tensor:
    if queries.is_cuda:
        return F.scaled_dot_product_attention(queries, keys, values, mask, **how)
    # For short texts the CPU's bf16 kernel is several times slower than its fp32 one.
    with torch.autocast("cpu", enabled=False):
        sides = queries.float(), keys.float(), values.float()
        return F.scaled_dot_product_attention(*sides, mask, **how).to(queries.dtype)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width)

    def memory(self, x: Tensor) -> Tensor:
        """[batch, length, width] to keys and values: [batch, length, 2, heads, head width]."""
        return self.key_value(x).unflatten(-1, (2, self.heads, -1))

    def forward(
        self, x: Tensor, memory: Tensor, mask: Tensor | None = None, causal: bool = False
    ) -> Tensor:
        # The beams of one input share its memory: they attend as so many more positions.
        queries = self.query(x).view(len(memory), -1, *memory.shape[-2:]).transpose(1, 2)
        keys, values = (side.transpose(1, 2) for side in memory.unbind(2))
        mixed = attend(queries, keys, values, mask, is_causal=causal)
        return self.output(mixed.transpose(1, 2).reshape(x.shape))


class Residual(nn.LayerNorm):
    """LayerNorm(x + f(x)), with dropout on f(x)."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__(width)
        self.dropout = Dropout(dropout)

    def add(self, x: Tensor, change: Tensor) -> Tensor:
        return self(x + self.dropout(change))


class EncoderLayer(nn.Module):
    def __init__(
        self,
        width: int,
        heads: int,
        feed_forward: int,
        dropout: float,
        activation: Callable[[Tensor], Tensor] = F.relu,
    ) -> None:
        super().__init__()
        self.attention = Attention(width, heads)
        self.attention_norm = Residual(width, dropout)
        self.expand = nn.Linear(width, feed_forward)
        self.activation = activation
        self.contract = nn.Linear(feed_forward, width)
        self.feed_forward_norm = Residual(width, dropout)

    def feed_forward(self, x: Tensor) -> Tensor:
        return self.feed_forward_norm.add(x, self.contract(self.activation(self.expand(x))))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = self.attention_norm.add(x, self.attention(x, self.attention.memory(x), mask))
        return self.feed_forward(x)
