"""Batched beam search over any `Generator`."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .device import on_device
from .network import Generator
from .sequences import END, PAD, START

LOGITS = 2**21  # worked out at a time on a CPU, so that they stay in its cache
BLOCK = 64


class Hypothesis(NamedTuple):
    score: float  # mean log-probability per token, the end token included
    tokens: list[int]


class Finished:
    """Each input's finished replies. They stay on the device until the search is over."""

    def __init__(self, inputs: int, width: int, max_tokens: int, device: torch.device) -> None:
        self.width, self.max_tokens = width, max_tokens
        self.counts = torch.zeros(inputs, dtype=torch.int64, device=device)
        # An input with one reply too few may gain `width` more. The last place is for discards.
        self.totals = torch.full((inputs, 2 * width), -torch.inf, device=device)
        self.tokens = torch.full((inputs, 2 * width, max_tokens), PAD, device=device)
        self.enough = torch.zeros(inputs, dtype=torch.bool, pin_memory=device.type == "cuda")

    def add(self, inputs: Tensor, ends: Tensor, totals: Tensor, tokens: Tensor) -> None:
        """Keep the beams that end here, of inputs that still lack replies: [inputs, beams]."""
        before = self.counts[inputs, None]
        ends = ends & totals.isfinite() & (before < self.width)
        places = inputs[:, None], torch.where(ends, before + ends.cumsum(1), 0) - 1
        self.totals[places] = totals
        self.tokens[..., : tokens.shape[2]][places] = tokens
        self.counts.index_add_(0, inputs, ends.sum(1))
        # From a GPU this arrives late, which only keeps an input in the batch for longer.
        self.enough.copy_(self.counts >= self.width, non_blocking=True)

    def best(self) -> list[list[Hypothesis]]:
        """Up to `width` replies for each input: best first, but any cut short last."""

        def sort_key(reply: Hypothesis) -> tuple[bool, float]:
            # A loop is very likely token by token, and ends only at the limit.
            return len(reply.tokens) < self.max_tokens, reply.score

        beams = []
        totals, tokens = (part[:, :-1].cpu().numpy() for part in (self.totals, self.tokens))
        for scores, rows in zip(totals.tolist(), tokens, strict=True):
            texts = (row[row != PAD].tolist() for row in rows)
            found = zip(scores, texts, strict=True)
            replies = [Hypothesis(total / (len(text) + 1), text) for total, text in found if text]
            beams.append(sorted(replies, key=sort_key, reverse=True)[: self.width])
        return beams


@torch.inference_mode()
def beam_search(
    network: Generator, contexts: Tensor, width: int, max_tokens: int
) -> list[list[Hypothesis]]:
    """Up to `width` finished replies for each context. It waits for a GPU only at the end."""
    device = network.device
    state = network.start(contexts)
    finished = Finished(len(contexts), width, max_tokens, device)
    active = np.arange(len(contexts))  # an input leaves the batch once it has `width` replies
    inputs = on_device(active, device)
    tokens = torch.full((len(contexts), 1), START, device=device)  # [active * beams, so far]
    totals = torch.zeros(len(contexts), 1, device=device)  # [active, beams]

    for length in range(max_tokens + 1):
        hidden = network.decode(tokens[:, -1:], state)[:, 0]
        # Special tokens are never written, and a reply is neither empty nor endless.
        allowed = slice(END if length else END + 1, END + 1 if length == max_tokens else None)
        # One more than the width from each beam, since one of them may be the end token.
        gains, choices = likeliest(network, hidden, allowed, width + 1)
        scores = (totals.view(-1, 1) + gains).view(len(active), -1)
        scores, picks = scores.topk(min(2 * width, scores.shape[1]))  # [active, 2 * width]
        firsts = torch.arange(len(active), device=device)[:, None] * totals.shape[1]
        rows = firsts + picks // gains.shape[1]
        choices = choices.view(len(active), -1).gather(1, picks)

        ends = choices == END
        finished.add(inputs, ends[:, :width], scores[:, :width], tokens[rows[:, :width], 1:])
        going = np.flatnonzero(~finished.enough.numpy()[active])
        if not len(going):
            break
        scores = scores.masked_fill(ends, -torch.inf)
        if len(going) < len(active):
            active, kept = active[going], on_device(going, device)
            inputs, scores, rows, choices, *state.per_input = (
                part.index_select(0, kept)
                for part in (inputs, scores, rows, choices, *state.per_input)
            )
        totals, best = scores.topk(min(width, scores.shape[1]))
        rows, choices = (part.gather(1, best).flatten() for part in (rows, choices))
        tokens = torch.cat([tokens[rows], choices[:, None]], dim=1)
        state.per_beam = [part.index_select(0, rows) for part in state.per_beam]
    return finished.best()


def likeliest(network: Generator, hidden: Tensor, allowed: slice, k: int) -> tuple[Tensor, Tensor]:
    """Each row's k likeliest tokens among those allowed: their log-probabilities and their ids."""
    rows = len(hidden) if hidden.is_cuda else max(1, LOGITS // network.embedding.num_embeddings)
    if len(hidden) > rows:
        parts = [likeliest(network, part, allowed, k) for part in hidden.split(rows)]
        return torch.cat([part[0] for part in parts]), torch.cat([part[1] for part in parts])
    gains, places = top(network.logits(hidden).log_softmax(-1)[:, allowed], k)
    return gains, places + allowed.start


def top(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """A `topk` that is quick on long rows: the k best lie in the blocks with the k best peaks."""
    size = scores.shape[1]
    if size < k * BLOCK:
        return scores.topk(min(k, size))
    blocks = scores.unfold(1, BLOCK, BLOCK).amax(2).topk(k).indices
    places = torch.arange(size, device=scores.device)
    within = (blocks[..., None] * BLOCK + places[:BLOCK]).flatten(1)
    places = torch.cat([within, places[size - size % BLOCK :].expand(len(scores), -1)], dim=1)
    best, picks = scores.gather(1, places).topk(k)
    return best, places.gather(1, picks)
