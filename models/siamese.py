"""The retriever: one bidirectional LSTM that encodes queries and stored contexts alike."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .device import on_device
from .group import data_parallel
from .layers import LSTM, Dropout, Embedding
from .network import Network, contrastive_loss
from .sequences import PAD

TEMPERATURE = 0.1
WORD_DROP = 0.25


class Siamese(Network):
    sorted_sides = 2

    def __init__(
        self, vocabulary: int, dimensions: int, layers: int, hidden: int, dropout: float
    ) -> None:
        super().__init__()
        self.embedding = Embedding(vocabulary, dimensions)
        # A one-way LSTM for each direction, so that padding always comes last and changes nothing.
        # Packed sequences would do the same, but miss the CPU's fast LSTM kernel.
        sizes = [dimensions] + [2 * hidden] * (layers - 1)
        self.forwards = nn.ModuleList(LSTM(size, hidden, batch_first=True) for size in sizes)
        self.backwards = nn.ModuleList(LSTM(size, hidden, batch_first=True) for size in sizes)
        self.dropout = Dropout(dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, length] to unit vectors [batch, 2 * hidden]."""
        tokens = on_device(tokens, self.device)
        real = tokens != PAD
        places = torch.arange(tokens.shape[1], device=tokens.device)
        mirror = torch.where(real, real.sum(1, keepdim=True) - 1 - places, places)[..., None]
        x = self.embedding(tokens)
        for ahead, behind in zip(self.forwards, self.backwards, strict=True):
            x = self.dropout(x)
            backward = behind(x.gather(1, mirror.expand_as(x)))[0]
            x = torch.cat([ahead(x)[0], backward.gather(1, mirror.expand_as(backward))], dim=-1)
        return F.normalize((x * real[..., None]).float().sum(1), dim=-1)

    def loss(self, contexts: Tensor, responses: Tensor) -> Tensor:
        """Contrast a context with its reply and, in training, with itself less some words."""
        encoded = data_parallel(self, contexts)
        positives = [responses, drop_words(contexts)] if self.training else [responses]
        losses = [contrastive_loss(encoded, data_parallel(self, p), TEMPERATURE) for p in positives]
        return torch.stack(losses).sum()


def drop_words(tokens: Tensor) -> Tensor:
    """Remove words at random and close the gaps. Each row keeps at least one."""
    luck = torch.rand(tokens.shape, device=tokens.device).masked_fill(tokens == PAD, -1)
    dropped = luck < luck.amax(1, keepdim=True).clamp(max=WORD_DROP)
    return tokens.masked_fill(dropped, PAD).gather(1, dropped.byte().argsort(dim=1, stable=True))
