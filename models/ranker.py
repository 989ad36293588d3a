"""The ranker: a BERT-shaped dual encoder that scores how well a reply fits a query."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .group import data_parallel
from .layers import Dropout, EncoderLayer
from .network import Network, contrastive_loss
from .packing import EMPTY, pack
from .sequences import PAD

TEMPERATURE = 0.05
ROW_TOKENS = 64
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
        # Attention costs less in short rows, but a few texts do best in one, with no padding.
        short_rows = not self.training and lengths.sum() > 2 * ROW_TOKENS
        (rows,) = pack(lengths[:, None], 1 if short_rows else ROW_TOKENS, 4 if self.training else 1)
        roles = (torch.zeros_like(lengths) + role)[rows.texts]
        x = self.embedding(tokens[rows.texts, rows.places]) + self.positions(rows.places)
        x, mask = self.dropout(self.norm(x + self.roles(roles))), rows.mask(rows)
        for layer in self.layers:
            x = layer(x, mask)
        sums = x.new_zeros(len(tokens) + 1, x.shape[-1], dtype=torch.float32)
        sums = sums.index_add(0, rows.texts.flatten() - EMPTY, x.flatten(0, 1).float())[1:]
        return F.normalize(self.project(sums / lengths[:, None]).float(), dim=-1)

    def loss(self, contexts: Tensor, responses: Tensor) -> Tensor:
        queries = data_parallel(partial(self, role=CONTEXT), contexts)
        replies = data_parallel(partial(self, role=REPLY), responses)
        return contrastive_loss(queries, replies, TEMPERATURE)
