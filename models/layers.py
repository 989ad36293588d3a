"""Building blocks that several networks share."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

FEW_HEADS = 16


class Embedding(nn.Embedding):
    """Embeddings that are stored small and scaled up on use, so that Adam's steps move them."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) * self.embedding_dim**0.5

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=self.embedding_dim**-0.5)


class Dropout(nn.Dropout):
    """Dropout with a cheaper mask on a CPU: each 64-bit draw serves four units."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not self.p or not input.is_cpu:
            return super().forward(input)
        draws = torch.empty(-(-input.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        noise = draws.view(torch.int16)[: input.numel()].view(input.shape)
        # Clamped to 0 or 1, since arithmetic on integers is vectorised and on booleans is not.
        first = max(1, round(self.p * 2**16)) - 2**15
        keep = noise.clamp_(first - 1, first).sub_(first - 1).to(input.dtype)
        return (input * keep).mul_(1 / (1 - self.p))


class LSTM(nn.LSTM):
    """An LSTM that stays in fp32 on a GPU. In autocast's fp16, small gradients vanish."""

    def forward(self, input: Any, hx: Any = None) -> Any:
        if not input.is_cuda:
            return super().forward(input, hx)
        with torch.autocast("cuda", enabled=False):
            return super().forward(input.float(), hx and tuple(part.float() for part in hx))


class CrossEntropy(torch.autograd.Function):
    """Each row's loss. It overwrites the logits, where torch's own makes fp32 copies of them."""

    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Tensor) -> Tensor:
        errors = torch.softmax(logits, -1, out=logits.detach())
        right = torch.arange(len(targets), device=targets.device), targets
        chances = errors[right]
        errors[right] = chances - 1
        context.save_for_backward(errors)
        return -chances.float().clamp(min=torch.finfo().tiny).log()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        (errors,) = context.saved_tensors
        return errors.mul_(gradients[0][:, None].to(errors.dtype)), None


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float | None = None
) -> Tensor:
    """Attention on [batch, heads, length, head width]. The mask is true where a query may look."""
    scale = scale or queries.shape[-1] ** -0.5
    # With many heads to serve, the CPU's fused kernel is slow for one query, and in all but fp32.
    if queries.is_cpu and mask is None and queries.shape[2] == 1:
        weights = (torch.linalg.vecdot(queries, keys) * scale).softmax(-1)
        return (weights[..., None] * values).sum(2, keepdim=True)
    many = queries.shape[0] * queries.shape[1] > FEW_HEADS
    if queries.is_cpu and mask is not None and many and queries.dtype != torch.float32:
        barred = torch.where(mask, 0, -torch.inf).to(queries.dtype)
        return barred.add(queries @ keys.contiguous().mT, alpha=scale).softmax(-1) @ values
    return F.scaled_dot_product_attention(queries, keys, values, mask, scale=scale)


class Attention(nn.Module):
    """Multi-head attention. A memory is keys and values: [batch, 2, heads, length, head width]."""

    precision: torch.dtype | None = None  # for attending under a mask, if not the input's own

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.width, self.heads = width, heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width)
        self.joined: nn.Module | None = None  # those first two as one layer, for inference

    def self_attend(
        self, x: Tensor, mask: Tensor | None, past: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Self-attention's result, and the memory of all positions so far."""
        if self.joined:
            queries, projected = self.joined(x).split_with_sizes([self.width, 2 * self.width], -1)
        else:
            queries, projected = self.query(x), self.key_value(x)
        memory = self.by_head(projected, mask is not None)
        if past is not None:
            memory = torch.cat([past, memory], dim=3)
        return self.output(self.mix(queries, memory, mask)), memory

    def memory(self, x: Tensor) -> Tensor:
        return self.by_head(self.key_value(x), masked=True)

    def forward(self, x: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        return self.output(self.mix(self.query(x), memory, mask))

    def by_head(self, projected: Tensor, masked: bool) -> Tensor:
        memory = projected.view(*projected.shape[:2], 2, self.heads, -1).permute(0, 2, 3, 1, 4)
        if masked and self.precision:
            return memory.to(self.precision, memory_format=torch.contiguous_format)
        return memory

    def mix(self, queries: Tensor, memory: Tensor, mask: Tensor | None) -> Tensor:
        # The beams of one input share its memory: they attend as so many more positions.
        inputs, _, heads, _, size = memory.shape
        asking = queries.view(inputs, -1, heads, size).transpose(1, 2).to(memory.dtype)
        keys, values = memory.unbind(1)
        mixed = attend(asking, keys, values, mask).transpose(1, 2)
        mixed = mixed.to(queries.dtype, memory_format=torch.contiguous_format)
        return mixed.reshape(queries.shape)


class Residual(nn.LayerNorm):
    """LayerNorm(x + f(x)), with dropout on f(x)."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__(width)
        self.dropout = Dropout(dropout)

    def add(self, x: Tensor, change: Tensor) -> Tensor:
        return self.forward(x + (self.dropout(change) if self.training else change))


class EncoderLayer(nn.Module):
    """Self-attention, then a feed-forward layer, each with its LayerNorm after it."""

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
        x = self.attention_norm.add(x, self.attention.self_attend(x, mask)[0])
        return self.feed_forward(x)
