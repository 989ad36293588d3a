"""The encoder-decoder Transformer."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .device import on_device
from .layers import Attention, Dropout, EncoderLayer, Residual
from .network import DecoderState, Generator
from .packing import pack
from .sequences import PAD

MAX_POSITIONS = 256
ROW_TOKENS = 128  # of both sides, in training


def sinusoids(length: int, width: int) -> Tensor:
    angles = torch.arange(length)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)  # [length, width]


class DecoderLayer(EncoderLayer):
    def __init__(self, width: int, heads: int, feed_forward: int, dropout: float) -> None:
        super().__init__(width, heads, feed_forward, dropout)
        self.cross = Attention(width, heads)
        self.cross_norm = Residual(width, dropout)

    def decode(
        self, x: Tensor, earlier: Tensor | None, past: Tensor | None, source: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The new states, and the keys and values of all positions so far.

        `earlier` masks the reply, and `mask` the source.
        """
        change, memory = self.attention.self_attend(x, earlier, past)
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

    def encoded(self, x: Tensor, mask: Tensor) -> list[Tensor]:
        """The embedded contexts, as each decoder layer's keys and values."""
        for layer in self.encoder:
            x = layer(x, mask)
        return [layer.cross.memory(x) for layer in self.layers()]

    def decoded(self, x: Tensor, earlier: Tensor | None, state: DecoderState) -> Tensor:
        """The decoder's states for the embedded replies."""
        mask, *sources = state.per_input
        pasts, state.per_beam = state.per_beam, []
        for at, layer in enumerate(self.layers()):
            x, memory = layer.decode(x, earlier, pasts[at] if pasts else None, sources[at], mask)
            state.per_beam.append(memory)
        return x

    def start(self, contexts: Tensor) -> DecoderState:
        contexts = on_device(contexts, self.device)
        mask = (contexts != PAD)[:, None, None]  # [inputs, 1, 1, length]
        x = self.embed(contexts, slice(contexts.shape[1]))
        return DecoderState([mask, *self.encoded(x, mask)], [])

    def decode(self, tokens: Tensor, state: DecoderState) -> Tensor:
        done, length = state.per_beam[0].shape[3] if state.per_beam else 0, tokens.shape[1]
        earlier = tokens.new_ones(length, length, dtype=torch.bool).tril() if length > 1 else None
        return self.decoded(self.embed(tokens, slice(done, done + length)), earlier, state)

    def teach(self, contexts: Tensor, inputs: Tensor, real: Tensor) -> Tensor:
        if not self.training:
            return super().teach(contexts, inputs, real)
        lengths = torch.stack([(contexts != PAD).sum(1), real.sum(1)], dim=1)
        source, target = pack(lengths, ROW_TOKENS, multiple=4, device=self.device)
        contexts, inputs = on_device(contexts, self.device), on_device(inputs, self.device)
        x = self.embed(contexts[source.texts, source.places], source.places)
        state = DecoderState([target.mask(source), *self.encoded(x, source.mask(source))], [])
        y = self.embed(inputs[target.texts, target.places], target.places)
        y = self.decoded(y, target.mask(target).tril(), state)
        # Spare rows follow, so that the output layer too meets few shapes.
        return y.flatten(0, 1).index_select(0, F.pad(target.slots, (0, -len(target.slots) % 16)))

    def layers(self) -> list[DecoderLayer]:
        return [layer for layer in self.decoder if isinstance(layer, DecoderLayer)]
