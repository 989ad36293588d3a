"""What the training loop and beam search ask of a network."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .device import on_device, places_of
from .group import data_parallel
from .layers import CrossEntropy, Embedding
from .sequences import PAD, START


class Network(nn.Module, ABC):
    """A network takes its token ids on the CPU, and sends them to its own device.

    Shapes depend on the texts' lengths. Reading those back from a GPU would wait for all its work.
    """

    sorted_sides = 0  # batches are of like length in no side, in contexts, or in both

    @abstractmethod
    def loss(self, contexts: Tensor, responses: Tensor) -> Tensor:
        """The loss summed over a batch. Both sides are [batch, length], padded on the right."""

    def units(self, response_lengths: np.ndarray) -> int:
        """How many terms that sum has."""
        return len(response_lengths)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


@dataclass
class DecoderState:
    """What decoding carries from step to step: a row for each input, or for each of its beams."""

    per_input: list[Tensor]
    per_beam: list[Tensor]


class Generator(Network):
    """An encoder-decoder whose embeddings start from word vectors of any size."""

    def __init__(self, vocabulary: int, dimensions: int, width: int, tie_output: bool) -> None:
        super().__init__()
        self.embedding = Embedding(vocabulary, dimensions)
        self.widen = nn.Linear(dimensions, width, bias=False)
        self.tie_output = tie_output
        self.output: nn.Module = nn.Linear(width, dimensions if tie_output else vocabulary)
        if tie_output:
            self.output_bias = nn.Parameter(torch.zeros(vocabulary))

    @abstractmethod
    def start(self, contexts: Tensor) -> DecoderState:
        """Encode [inputs, length]."""

    @abstractmethod
    def decode(self, tokens: Tensor, state: DecoderState) -> Tensor:
        """[rows, length] to [rows, length, width], moving the state on.

        A state that has been decoded from takes one token at a time.
        """

    def logits(self, hidden: Tensor) -> Tensor:
        if not self.tie_output:
            return self.output(hidden)
        return F.linear(self.output(hidden), self.embedding.weight, self.output_bias)

    def untie_output(self) -> None:
        """Give the output layers of their own, which compute the same logits."""
        if self.tie_output:
            words = nn.Linear(1, 1)
            words.weight, words.bias = self.embedding.weight, self.output_bias
            self.output, self.tie_output = nn.Sequential(self.output, words), False

    def token_losses(self, contexts: Tensor, responses: Tensor) -> Tensor:
        """Negative log-likelihood of each token, and 0 for padding: [batch, length]."""
        real = responses != PAD
        inputs = F.pad(responses[:, :-1], (1, 0), value=START)
        logits = self.logits(self.teach(contexts, inputs, real))
        places = places_of(real, self.device)
        targets = F.pad(on_device(responses[real], self.device), (0, len(logits) - len(places)))
        if self.training:
            losses = CrossEntropy.apply(logits, targets)
        else:
            losses = F.cross_entropy(logits, targets, reduction="none")
        padded = losses.new_zeros(real.numel()).index_copy(0, places, losses[: len(places)])
        return padded.view(real.shape)

    def teach(self, contexts: Tensor, inputs: Tensor, real: Tensor) -> Tensor:
        """The decoder's state at each real token: [tokens, width]. Spare rows may follow."""
        hidden = self.decode(on_device(inputs, self.device), self.start(contexts))
        return hidden.flatten(0, 1).index_select(0, places_of(real, self.device))

    def loss(self, contexts: Tensor, responses: Tensor) -> Tensor:
        return data_parallel(self.token_losses, contexts, responses).sum()

    def units(self, response_lengths: np.ndarray) -> int:
        return int(response_lengths.sum())


def contrastive_loss(left: Tensor, right: Tensor, temperature: float) -> Tensor:
    """`info_nce` on the cosines of unit vectors."""
    with torch.autocast(left.device.type, enabled=False):
        return info_nce(left.float() @ right.float().T / temperature)


def info_nce(scores: Tensor) -> Tensor:
    """Each row must pick its own column, and each column its own row."""
    return -(scores.log_softmax(0).diagonal() + scores.log_softmax(1).diagonal()).sum() / 2
