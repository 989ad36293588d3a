from itertools import product

import pytest
import torch

from huiying.models.beam import beam_search
from huiying.models.seq2seq import Seq2Seq
from huiying.models.sequences import END, PAD, START
from huiying.models.transformer import Transformer

VOCABULARY = 7
CONTEXTS = torch.tensor([[4, 5, 6, 4], [6, 0, 0, 0], [5, 4, 0, 0]])


@pytest.fixture(params=["transformer", "seq2seq"])
def network(request):
    torch.manual_seed(1)
    if request.param == "transformer":
        return Transformer(VOCABULARY, 6, 2, 16, 4, 32, 0, False).eval()
    return Seq2Seq(VOCABULARY, 6, 2, 16, 0, False).eval()


def mean_log_probability(network, context, tokens):
    """With no cached keys and values."""
    return -network.token_losses(context[None], torch.tensor([[*tokens, END]])).mean().item()


def test_a_beam_of_one_is_greedy_decoding(network):
    for context, beam in zip(CONTEXTS, beam_search(network, CONTEXTS, 1, 6), strict=True):
        tokens = []
        while len(tokens) < 6:
            hidden = network.decode(torch.tensor([[START, *tokens]]), network.start(context[None]))
            lowest = END if tokens else END + 1
            best = lowest + network.logits(hidden)[0, -1, lowest:].argmax().item()
            if best == END:
                break
            tokens.append(best)
        assert beam[0].tokens == tokens


def test_a_beam_wide_enough_finds_what_brute_force_does(network):
    every = [list(reply) for n in (1, 2, 3) for reply in product(range(4, VOCABULARY), repeat=n)]
    for context, beam in zip(CONTEXTS, beam_search(network, CONTEXTS, 60, 3), strict=True):
        scores = {tuple(reply): mean_log_probability(network, context, reply) for reply in every}
        assert {tuple(found.tokens): found.score for found in beam} == pytest.approx(scores, 1e-4)
        assert tuple(beam[0].tokens) == max((r for r in scores if len(r) < 3), key=scores.get)


def test_a_context_gets_the_same_replies_alone_as_in_a_batch(network):
    for context, beam in zip(CONTEXTS, beam_search(network, CONTEXTS, 3, 8), strict=True):
        (alone,) = beam_search(network, context[context != PAD][None], 3, 8)
        assert [found.tokens for found in alone] == [found.tokens for found in beam]


def test_special_tokens_are_never_written_however_likely(network):
    network.output.bias.data[: END + 1] += 20
    for beam in beam_search(network, CONTEXTS, 5, 8):
        assert beam and all(found.tokens and min(found.tokens) > END for found in beam)
