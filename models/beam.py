"""Batched beam search over any `Generator`."""

from typing import NamedTuple

import torch
from torch import Tensor

from .network import Generator
from .sequences import END, START

LOGITS = 2**21  # worked out at a time on a CPU, so that they stay in its cache
BLOCK = 64


class Hypothesis(NamedTuple):
    score: float  # mean log-probability per token, the end token included
    tokens: list[int]


@torch.inference_mode()
def beam_search(
    network: Generator, contexts: Tensor, width: int, max_tokens: int
) -> list[list[Hypothesis]]:
    """Up to `width` finished replies for each context: best first, but any cut short last."""
    device = contexts.device
    state = network.start(contexts)
    finished: list[list[Hypothesis]] = [[] for _ in contexts]
    active = list(range(len(contexts)))  # an input leaves the batch once it has `width` replies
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
        done = (ends & scores.isfinite())[:, :width].nonzero(as_tuple=True)
        found = done[0].tolist(), scores[done].tolist(), tokens[rows[done], 1:].tolist()
        for at, total, written in zip(*found, strict=True):
            finished[active[at]].append(Hypothesis(total / (length + 1), written))
        going = [at for at, context in enumerate(active) if len(finished[context]) < width]
        if not going:
            break
        scores = scores.masked_fill(ends, -torch.inf)
        if len(going) < len(active):
            kept = torch.tensor(going, device=device)
            parts = scores, rows, choices, *state.per_input
            scores, rows, choices, *state.per_input = (part.index_select(0, kept) for part in parts)
            active = [active[at] for at in going]
        totals, best = scores.topk(min(width, scores.shape[1]))
        rows, choices = (part.gather(1, best).flatten() for part in (rows, choices))
        tokens = torch.cat([tokens[rows], choices[:, None]], dim=1)
        state.per_beam = [part.index_select(0, rows) for part in state.per_beam]

    def sort_key(reply: Hypothesis) -> tuple[bool, float]:
        # A loop is very likely token by token, and ends only at the limit.
        return len(reply.tokens) < max_tokens, reply.score

    return [sorted(replies, key=sort_key, reverse=True)[:width] for replies in finished]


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
