"""The paper's baseline generator: stacked LSTMs on each side, with attention."""

import torch
from torch import Tensor, nn

from .device import on_device
from .layers import LSTM, Dropout, attend
from .network import DecoderState, Generator
from .sequences import PAD


class Seq2Seq(Generator):
    sorted_sides = 1  # replies that all end at the same place would teach it badly

    def __init__(
        self,
        vocabulary: int,
        dimensions: int,
        layers: int,
        width: int,
        dropout: float,
        tie_output: bool,
    ) -> None:
        super().__init__(vocabulary, dimensions, width, tie_output)
        self.encoder = nn.ModuleList(LSTM(width, width, batch_first=True) for _ in range(layers))
        self.decoder = LSTM(width, width, layers, batch_first=True, dropout=dropout)
        self.bridge = nn.Linear(width, width)
        self.query = nn.Linear(width, width, bias=False)
        self.combine = nn.Linear(2 * width, width)
        self.norm = nn.LayerNorm(width)
        self.dropout = Dropout(dropout)

    def start(self, contexts: Tensor) -> DecoderState:
        contexts = on_device(contexts, self.device)
        real = contexts != PAD
        last = (torch.arange(len(contexts), device=contexts.device), real.sum(1) - 1)
        x = self.widen(self.embedding(contexts))
        finals = []
        for layer in self.encoder:
            x, _ = layer(self.dropout(x))
            # The LSTM's own final state has read the padding; its output at the last word has not.
            finals.append(x[last])
        hidden = torch.stack(finals, dim=1)  # [inputs, layers, width]
        return DecoderState([real[:, None, None], x[:, None]], [hidden, self.bridge(hidden)])

    def decode(self, tokens: Tensor, state: DecoderState) -> Tensor:
        mask, source = state.per_input  # source: [inputs, 1, length, width]
        carried = tuple(part.transpose(0, 1).contiguous() for part in state.per_beam)
        x, carried = self.decoder(self.dropout(self.widen(self.embedding(tokens))), carried)
        state.per_beam = [part.transpose(0, 1) for part in carried]
        queries = self.query(x).reshape(len(source), 1, -1, x.shape[-1])
        attended = attend(queries, source, source, mask, scale=1.0)
        mixed = self.combine(torch.cat([x, attended.reshape(x.shape)], dim=-1)).tanh()
        return self.dropout(self.norm(mixed))
