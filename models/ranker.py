"""The ranker: a BERT-shaped dual encoder that scores how well a reply fits a query.

It gives each token a vector. Their sum stands for the text, and can be searched for. Set against
each other one by one (`late_interaction`), they tell more finely whether two texts belong together.
"""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .device import on_device, places_of
from .group import data_parallel
from .interaction import late_interaction
from .layers import Dropout, EncoderLayer
from .network import Network, contrastive_loss, info_nce
from .packing import pack
from .sequences import END, PAD

TEMPERATURE = 0.05
ROW_TOKENS = 64
CONTEXT, REPLY, HISTORY = range(3)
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
        frozen: int = 0,  # the first layers, which stay as the base model has them
        reads_history: bool = False,  # what follows the first end token is earlier turns
    ) -> None:
        super().__init__()
        self.frozen, self.reads_history = frozen, reads_history
        self.embedding = nn.Embedding(vocabulary, width)
        self.positions = nn.Embedding(positions, width)
        self.roles = nn.Embedding(2 + reads_history, width)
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
        for part in (self.embedding, self.positions, self.norm, self.layers[:frozen]):
            part.requires_grad_(not frozen)

    def forward(self, tokens: Tensor, role: int | Tensor) -> Tensor:
        """[texts, length] to unit vectors [texts, dimensions]. Each text may have its own role."""
        return pooled(self.token_vectors(tokens, role))

    def token_vectors(self, tokens: Tensor, role: int | Tensor) -> Tensor:
        """[texts, length, dimensions], with zeros for padding. A longer vector counts for more."""
        real = tokens != PAD
        lengths = real.sum(1)
        # Attention costs less in short rows, but a few texts do best in one, with no padding.
        short_rows = not self.training and lengths.sum() > 2 * ROW_TOKENS
        row_tokens, device = 1 if short_rows else ROW_TOKENS, self.device
        (rows,) = pack(lengths[:, None], row_tokens, 4 if self.training else 1, device)
        packed = rows.texts, rows.places
        roles = self.roles(on_device(self.token_roles(tokens, role), device)[packed])
        x = self.embedding(on_device(tokens, device)[packed]) + self.positions(rows.places)
        # Roles enter above the frozen layers, so that no gradient has to pass through those.
        x, mask = self.dropout(self.norm(x if self.frozen else x + roles)), rows.mask(rows)
        for depth, layer in enumerate(self.layers):
            x = layer(x + roles if depth == self.frozen > 0 else x, mask)
        vectors = self.project(x.flatten(0, 1).index_select(0, rows.slots)).float()
        padded = vectors.new_zeros(tokens.numel(), vectors.shape[1])
        return padded.index_copy_(0, places_of(real, device), vectors).unflatten(0, tokens.shape)

    def token_roles(self, tokens: Tensor, role: int | Tensor) -> Tensor:
        roles = (torch.zeros_like(tokens).T + role).T
        if not self.reads_history:
            return roles
        ends = (tokens == END).long()
        return roles.masked_fill(ends.cumsum(1) > ends, HISTORY)

    def loss(self, contexts: Tensor, responses: Tensor) -> Tensor:
        """Each query must pick its reply out of the batch, as a whole and token by token."""
        queries = data_parallel(partial(self.token_vectors, role=CONTEXT), contexts)
        replies = data_parallel(partial(self.token_vectors, role=REPLY), responses)
        whole = contrastive_loss(pooled(queries), pooled(replies), TEMPERATURE)
        by_token = late_interaction(queries, replies, contexts != PAD, responses != PAD)
        return (whole + info_nce(by_token / TEMPERATURE)) / 2


def pooled(token_vectors: Tensor) -> Tensor:
    """Each text's unit vector. The sum is in doubles, so that its padding changes no bit."""
    return F.normalize(token_vectors.sum(-2, dtype=torch.float64).float(), dim=-1)
