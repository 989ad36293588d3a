"""The ranker: a BERT-shaped dual encoder that scores how well a reply fits a query."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .device import on_device
from .group import data_parallel
from .layers import Dropout, EncoderLayer
from .network import Network, contrastive_loss
from .sequences import PAD

TEMPERATURE = 0.05
ONE_ROW = 128  # tokens; this few lie in a single row, with no padding at all
CONTEXT, REPLY = range(2)
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {  # by their names in `transformers`
    "gelu": F.gelu,
    "gelu_new": partial(F.gelu, approximate="tanh"),
    "gelu_pytorch_tanh": partial(F.gelu, approximate="tanh"),
    "relu": F.relu,
    "silu": F.silu,
}


class Ranker(Network):
    def __init__(
        self,
        vocabulary: int,
        positions: int,
        layers: int,
        width: int,
        heads: int,
        feed_forward: int,
        dimensions: int,
        dropout: float,
        activation: str = "gelu",
        epsilon: float | None = None,  # of every LayerNorm, where a base model has its own
    ) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, width)
        self.positions = nn.Embedding(positions, width)
        self.roles = nn.Embedding(2, width)
        for table, size in ((self.embedding, 0.1), (self.positions, 0.02), (self.roles, 0.02)):
            nn.init.normal_(table.weight, std=size)
        self.norm = nn.LayerNorm(width, eps=1e-12)
        self.dropout = Dropout(dropout)
        self.layers = nn.ModuleList(
            EncoderLayer(width, heads, feed_forward, dropout, ACTIVATIONS[activation])
            for _ in range(layers)
        )
        for part in self.modules():
            if epsilon and isinstance(part, nn.LayerNorm):
                part.eps = epsilon
        self.project = nn.Linear(width, dimensions)

    def forward(self, tokens: Tensor, role: int | Tensor) -> Tensor:
        """[texts, length] to unit vectors [texts, dimensions]. Each text may have its own role."""
        lengths = (tokens != PAD).sum(1)
        # Rows of one length give few shapes, and the CPU compiles a kernel for each.
        row = self.positions.num_embeddings if self.training else tokens.shape[1]
        counts = lengths.tolist()
        slots = pack(counts, row if sum(counts) > ONE_ROW else sum(counts))
        text, place = (on_device(part, tokens.device) for part in slots)
        ids = F.pad(tokens, (0, 0, 0, 1))[text, place]  # [rows, row length]
        roles = F.pad(torch.zeros_like(lengths) + role, (0, 1))[text]
        x = self.norm(self.embedding(ids) + self.positions(place) + self.roles(roles))
        x = self.dropout(x)
        mask = (text[:, :, None] == text[:, None, :])[:, None]  # a token sees its own text only
        for layer in self.layers:
            x = layer(x, mask)
        sums = x.new_zeros(len(tokens) + 1, x.shape[-1], dtype=torch.float32)
        sums = sums.index_add(0, text.flatten(), x.flatten(0, 1).float())[:-1]
        return F.normalize(self.project(sums / lengths[:, None]).float(), dim=-1)

    def loss(self, contexts: Tensor, responses: Tensor) -> Tensor:
        queries = data_parallel(partial(self, role=CONTEXT), contexts)
        replies = data_parallel(partial(self, role=REPLY), responses)
        return contrastive_loss(queries, replies, TEMPERATURE)


def pack(lengths: list[int], row_length: int) -> tuple[np.ndarray, np.ndarray]:
    """Fit texts into rows, leaving next to no padding.

    For each slot of [rows, length]: its text (`len(lengths)` if none) and its place in that text.
    """
    text = np.full((len(lengths), row_length), len(lengths))
    place = np.zeros_like(text)
    used = np.zeros(len(lengths), dtype=int)
    for at in sorted(range(len(lengths)), key=lambda at: -lengths[at]):
        row = np.argmax(used + lengths[at] <= row_length)
        slots = slice(used[row], used[row] + lengths[at])
        text[row, slots], place[row, slots] = at, np.arange(lengths[at])
        used[row] += lengths[at]
    return text[used > 0], place[used > 0]
