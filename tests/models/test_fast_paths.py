"""Each fast path against a plain one."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from huiying.models import device, optimizers
from huiying.models.beam import beam_search, top
from huiying.models.int8 import suits_int8, to_int8
from huiying.models.layers import CrossEntropy, attend
from huiying.models.ranker import CONTEXT, Ranker
from huiying.models.sequences import PAD, START
from huiying.models.transformer import Transformer

needs_vnni = pytest.mark.skipif(not device.has_vnni(), reason="no int8 on this CPU")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def texts():
    return nn.utils.rnn.pad_sequence([torch.randint(4, 500, (n,)) for n in range(1, 24, 2)], True)


def with_int8(network):
    plain = network.eval().requires_grad_(False)
    fast = copy.deepcopy(plain)
    assert suits_int8(fast)
    to_int8(fast)
    return plain, fast


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.02)])
def test_cross_entropy_and_its_gradient_are_torchs(dtype, tolerance):
    logits = (3 * torch.randn(40, 300)).to(dtype).requires_grad_()
    targets, weights = torch.randint(300, (40,)), torch.rand(40)
    both = (
        CrossEntropy.apply(logits.clone(), targets),
        F.cross_entropy(logits.float(), targets, reduction="none"),
    )
    ours, theirs = ((each, torch.autograd.grad(each @ weights, logits)) for each in both)
    torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=0)


@pytest.mark.parametrize(("length", "dtype"), [(1, torch.float32), (5, torch.bfloat16)])
def test_attention_is_torchs(length, dtype):
    sides = [torch.randn(9, 2, n, 16).to(dtype) for n in (length, 7, 7)]
    mask = None if length == 1 else torch.ones(5, 7, dtype=torch.bool).tril()
    expected = F.scaled_dot_product_attention(*(side.float() for side in sides), mask)
    tolerance = 1e-5 if dtype == torch.float32 else 0.03
    torch.testing.assert_close(attend(*sides, mask).float(), expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize("bf16", [True, False])
def test_muon_is_torchs(monkeypatch, bf16):
    monkeypatch.setattr(optimizers, "has_bf16", lambda device: bf16)
    start = [torch.randn(shape) for shape in [(24, 8), (8, 24), (8, 24), (16, 16)]]
    ours, theirs = ([nn.Parameter(weight.clone()) for weight in start] for _ in range(2))
    rates = {"lr": 0.1, "weight_decay": 0.2}
    like_ours = {"momentum": 0.9, "ns_steps": 3, "adjust_lr_fn": "match_rms_adamw"}
    both = optimizers.Muon(ours, rates), torch.optim.Muon(theirs, **rates, **like_ours)
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in both:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, atol=0.01, rtol=0)  # a step moves a weight by 0.02


@pytest.mark.parametrize("size", [3, 383, 384, 1000, 1024])
def test_top_is_topk(size):
    scores = torch.randn(50, size)
    scores[0, :3] += 9  # the best all in one block
    scores[1, -2:] += 9  # and after the last whole block
    torch.testing.assert_close(tuple(top(scores, 6)), tuple(scores.topk(min(6, size))))


@needs_vnni
@pytest.mark.parametrize("tied", [True, False])
def test_int8_logits_are_near_and_ignore_the_batch(texts, tied):
    plain, fast = with_int8(Transformer(500, 48, 2, 256, 4, 512, 0, tied))
    replies = torch.tensor([[START, 7, 8]] * len(texts))
    expected, found = (n.logits(n.decode(replies, n.start(texts))) for n in (plain, fast))
    assert 0 < (found - expected).norm() / expected.norm() < 0.03
    alone = [beam_search(fast, text[text != PAD][None], 3, 6)[0] for text in texts]
    assert beam_search(fast, texts, 3, 6) == alone


@needs_vnni
def test_int8_vectors_are_near_and_ignore_the_batch(texts):
    plain, fast = with_int8(Ranker(500, 32, 2, 256, 4, 512, 32, 0))
    vectors = fast(texts, CONTEXT)
    assert (vectors * plain(texts, CONTEXT)).sum(1).min() > 0.999
    assert vectors.equal(torch.cat([fast(text[text != PAD][None], CONTEXT) for text in texts]))


def test_a_cpu_without_the_instructions_stays_in_fp32(monkeypatch):
    """Emulated bf16 is slower than fp32, and int8 without VNNI is wrong."""
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    network = Ranker(500, 32, 1, 256, 4, 512, 32, 0)
    with device.mixed_precision(torch.device("cpu")):
        assert network.project(torch.ones(1, 256)).dtype == torch.float32
    assert not suits_int8(network)


@pytest.mark.parametrize("pairs", [1, 3, 40])
def test_packed_training_has_the_losses_and_gradients_of_padded(pairs):
    network = Transformer(50, 8, 2, 16, 4, 32, 0, False)
    contexts, replies = (
        nn.utils.rnn.pad_sequence([torch.randint(4, 50, (n,)) for n in lengths.tolist()], True)
        for lengths in (torch.randint(1, 65, (pairs,)), torch.randint(1, 20, (pairs,)))
    )

    def outcome(training):
        losses = network.train(training).token_losses(contexts, replies)
        return losses, torch.autograd.grad(losses.sum(), [*network.parameters()])

    torch.testing.assert_close(outcome(True), outcome(False), atol=2e-4, rtol=1e-4)
