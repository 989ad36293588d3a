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
        # Clamped to 0 or 1, since arithmetic on integers is vectorised and on booleans is not.
        first = max(1, round(self.p * 2**16)) - 2**15
        keep = noise.clamp_(first - 1, first).sub_(first - 1).to(input.dtype)
        return (input * keep).mul_(1 / (1 - self.p))


class CrossEntropy(torch.autograd.Function):
    """Each row's loss. Torch's own makes five fp32 copies of [tokens, vocabulary]; this, none."""

    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Tensor) -> Tensor:
        with torch.autocast(logits.device.type, enabled=False):
            errors = logits.softmax(-1)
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
    """All are [batch, heads, length, head width]. The mask is true where a query may look."""
    scale = scale or queries.shape[-1] ** -0.5
    # The CPU's fused kernel is several times slower for one query, and in all but fp32.
    if queries.is_cpu and mask is None and queries.shape[2] == 1:
        weights = (torch.linalg.vecdot(queries, keys) * scale).softmax(-1)
        return (weights[..., None] * values).sum(2, keepdim=True)
    if queries.is_cpu and mask is not None and queries.dtype != torch.float32:
        barred = torch.where(mask, 0, -torch.inf).to(queries.dtype)
        return barred.add(queries @ keys.contiguous().mT, alpha=scale).softmax(-1) @ values
    return F.scaled_dot_product_attention(queries, keys, values, mask, scale=scale)


class Attention(nn.Module):
    precision: torch.dtype | None = None  # for attending under a mask, if not the input's own

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width)

    def memory(self, x: Tensor, masked: bool = True) -> Tensor:
        """[batch, length, width] to keys and values: [batch, 2, heads, length, head width]."""
        memory = self.key_value(x).view(*x.shape[:2], 2, self.heads, -1).permute(0, 2, 3, 1, 4)
        if masked and self.precision:
            return memory.to(self.precision, memory_format=torch.contiguous_format)
        return memory

    def forward(self, x: Tensor, memory: Tensor, mask: Tensor | None) -> Tensor:
        # The beams of one input share its memory: they attend as so many more positions.
        inputs, _, heads, _, size = memory.shape
        queries = self.query(x).view(inputs, -1, heads, size).transpose(1, 2)
        keys, values = memory.unbind(1)
        mixed = attend(queries.to(keys.dtype), keys, values, mask).to(queries.dtype)
        return self.output(mixed.transpose(1, 2).reshape(x.shape))


class Residual(nn.LayerNorm):
    """LayerNorm(x + f(x)), with dropout on f(x)."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__(width)
        self.dropout = Dropout(dropout)

    def add(self, x: Tensor, change: Tensor) -> Tensor:
        return self.forward(x + (self.dropout(change) if self.training else change))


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
