"""The encoder-decoder Transformer."""

from collections.abc import Iterable
from typing import cast

import torch
from torch import Tensor, nn

from .layers import Attention, Dropout, EncoderLayer, Residual
from .network import DecoderState, Generator
from .packing import packed
from .sequences import PAD

MAX_POSITIONS = 256


def sinusoids(length: int, width: int) -> Tensor:
    angles = torch.arange(length)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)  # [length, width]


class DecoderLayer(EncoderLayer):
    def __init__(self, width: int, heads: int, feed_forward: int, dropout: float) -> None:
        super().__init__(width, heads, feed_forward, dropout)
        self.cross = Attention(width, heads)
        self.cross_norm = Residual(width, dropout)

    def decode(
        self, x: Tensor, past: Tensor | None, source: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The new states, and the keys and values of all positions so far."""
        length = x.shape[1]
        earlier = x.new_ones(length, length, dtype=torch.bool).tril() if length > 1 else None
        change, memory = self.attention.to_itself(x, earlier, past)
        x = self.attention_norm.add(x, change)
        x = self.cross_norm.add(x, self.cross(x, source, mask))
        return self.feed_forward(x), memory


class Transformer(Generator):
    positions: Tensor

    def __init__(
        self,
        vocabulary: int,
        dimensions: int,
        layers: int,
        width: int,
        heads: int,
        feed_forward: int,
        dropout: float,
        tie_output: bool,
    ) -> None:
        super().__init__(vocabulary, dimensions, width, tie_output)
        shape = (width, heads, feed_forward, dropout)
        self.encoder = nn.ModuleList(EncoderLayer(*shape) for _ in range(layers))
        self.decoder = nn.ModuleList(DecoderLayer(*shape) for _ in range(layers))
        self.dropout = Dropout(dropout)
        self.register_buffer("positions", sinusoids(MAX_POSITIONS, width), persistent=False)

    def embed(self, tokens: Tensor, places: Tensor | slice) -> Tensor:
        x = self.widen(self.embedding(tokens))
        return self.dropout(x + self.positions[places].to(x.dtype))

    def start(self, contexts: Tensor) -> DecoderState:
        mask = (contexts != PAD)[:, None, None]  # [inputs, 1, 1, length]
        x = self.embed(contexts, slice(contexts.shape[1]))
        for layer in self.encoder:
            x = layer(x, mask)
        return DecoderState([mask, *(layer.cross.memory(x) for layer in self.layers())], [])

    def decode(self, tokens: Tensor, state: DecoderState) -> Tensor:
        mask, *sources = state.per_input
        pasts, state.per_beam = state.per_beam, []
        done = pasts[0].shape[3] if pasts else 0
        x = self.embed(tokens, slice(done, done + tokens.shape[1]))
        for at, layer in enumerate(self.layers()):
            x, memory = layer.decode(x, pasts[at] if pasts else None, sources[at], mask)
            state.per_beam.append(memory)
        return x

    def teach(self, contexts: Tensor, inputs: Tensor, real: Tensor) -> Tensor:
        if not self.training:
            return super().teach(contexts, inputs, real)
        lengths = torch.stack([(contexts != PAD).sum(1), real.sum(1)])
        source, target = packed(lengths.cpu().numpy(), contexts.device)
        x = self.embed(contexts[source.texts, source.places], source.places)
        mask = source.mask(source)
        for layer in cast(Iterable[EncoderLayer], self.encoder):
            x = layer.attention_norm.add(x, layer.attention.packed(x, x, source, source, mask))
            x = layer.feed_forward(x)
        y = self.embed(inputs[target.texts, target.places], target.places)
        mask, across = target.mask(target).tril(), target.mask(source)
        for decoder in self.layers():
            y = decoder.attention_norm.add(y, decoder.attention.packed(y, y, target, target, mask))
            y = decoder.cross_norm.add(y, decoder.cross.packed(y, x, target, source, across))
            y = decoder.feed_forward(y)
        return y

    def layers(self) -> list[DecoderLayer]:
        return [layer for layer in self.decoder if isinstance(layer, DecoderLayer)]
