import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from huiying.models.layers import Dropout
from huiying.models.packing import pack
from huiying.models.ranker import CONTEXT, REPLY, Ranker
from huiying.models.seq2seq import Seq2Seq
from huiying.models.sequences import END, PAD, START, Pairs, Sequences
from huiying.models.siamese import Siamese, drop_words
from huiying.models.transformer import Transformer, sinusoids

BATCH = torch.tensor([[5, 6, 7, 8, 9], [10, 11, 0, 0, 0], [12, 0, 0, 0, 0], [4, 5, 6, 0, 0]])
REPLIES = torch.tensor([[7, END, 0], [8, 9, END], [END, 0, 0], [5, 5, END]])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def alone(row):
    return row[row != PAD][None]


def test_siamese_is_a_bidirectional_lstm_with_mean_pooling():
    ours = Siamese(20, 8, layers=2, hidden=6, dropout=0)
    stock = nn.LSTM(8, 6, 2, batch_first=True, bidirectional=True)
    stock.load_state_dict(
        {
            name.replace("l0", f"l{layer}") + suffix: weight
            for suffix, lstms in (("", ours.forwards), ("_reverse", ours.backwards))
            for layer, lstm in enumerate(lstms)
            for name, weight in lstm.state_dict().items()
        }
    )
    expected = torch.cat([stock(ours.embedding(alone(row)))[0].mean(1) for row in BATCH])
    torch.testing.assert_close(ours(BATCH), nn.functional.normalize(expected))


def copy_attention(ours, stock):
    stock.in_proj_weight.data = torch.cat([ours.query.weight, ours.key_value.weight])
    stock.in_proj_bias.data = torch.cat([ours.query.bias, ours.key_value.bias])
    stock.out_proj = ours.output


def test_transformer_agrees_with_torchs_own():
    ours = Transformer(20, 6, 2, 16, 4, 32, dropout=0, tie_output=False)
    stock = nn.Transformer(16, 4, 2, 2, 32, dropout=0, batch_first=True)
    stock.encoder.norm = stock.decoder.norm = None
    for mine, theirs in zip(
        [*ours.encoder, *ours.decoder], [*stock.encoder.layers, *stock.decoder.layers], strict=True
    ):
        copy_attention(mine.attention, theirs.self_attn)
        theirs.linear1, theirs.linear2 = mine.expand, mine.contract
        if hasattr(mine, "cross"):
            copy_attention(mine.cross, theirs.multihead_attn)
    inputs = torch.tensor([[START, 7, 8]] * 4)
    expected = stock(
        ours.embed(BATCH, slice(5)),
        ours.embed(inputs, slice(3)),
        tgt_mask=stock.generate_square_subsequent_mask(3),
        src_key_padding_mask=BATCH == PAD,
        memory_key_padding_mask=BATCH == PAD,
    )
    torch.testing.assert_close(ours.decode(inputs, ours.start(BATCH)), expected)


def test_positions_use_base_10000():
    angle = 7 / 10000 ** (4 / 16)
    assert sinusoids(8, 16)[7, 4:6].tolist() == pytest.approx([math.sin(angle), math.cos(angle)])


@pytest.mark.parametrize("kind", ["transformer", "seq2seq"])
def test_padding_adds_nothing_to_a_generators_loss(kind):
    network = (
        Transformer(20, 6, 2, 16, 4, 32, 0, True)
        if kind == "transformer"
        else Seq2Seq(20, 6, 2, 16, 0, True)
    )
    apart = sum(network.loss(alone(c), alone(r)) for c, r in zip(BATCH, REPLIES, strict=True))
    torch.testing.assert_close(network.loss(BATCH, REPLIES), apart)


@pytest.mark.parametrize("copies", [1, 20], ids=["one row", "many rows"])
def test_packed_texts_do_not_see_each_other(copies):
    ranker = Ranker(20, 8, 2, 16, 4, 32, 8, dropout=0)
    roles = [CONTEXT, REPLY, REPLY, CONTEXT]
    apart = torch.cat([*map(ranker, map(alone, BATCH), roles)])
    together = ranker(BATCH.repeat(copies, 1), torch.tensor(roles * copies))
    torch.testing.assert_close(together, apart.repeat(copies, 1))


@given(st.lists(st.tuples(st.integers(1, 12), st.integers(1, 12)), min_size=1, max_size=30))
def test_packing_holds_every_token_once_and_a_pair_in_one_row(pairs):
    sides = pack(torch.tensor(pairs), 12, multiple=4, device=torch.device("cpu"))
    for at, lengths in enumerate(pairs):
        for side, length in zip(sides, lengths, strict=True):
            assert side.places[side.texts == at].tolist() == list(range(length))
        assert torch.equal(*((side.texts == at).any(1) for side in sides))


def test_dropout_drops_at_its_rate_and_keeps_the_mean():
    dropped = Dropout(0.1)(torch.ones(999, 101))
    assert (dropped == 0).float().mean().item() == pytest.approx(0.1, abs=0.004)
    assert dropped.mean().item() == pytest.approx(1, abs=0.005)


def test_dropping_words_keeps_their_order_and_at_least_one():
    batch = BATCH.repeat(50, 1)
    shortened = drop_words(batch)
    for before, after in zip(batch.tolist(), shortened.tolist(), strict=True):
        kept = [token for token in before if token in after and token != PAD]
        assert kept and after == kept + [PAD] * (5 - len(kept))
    assert (shortened != batch).any()


def test_an_epoch_has_each_pair_once_and_little_padding():
    rng = np.random.default_rng(0)
    sides = [Sequences.of([4] * n for n in rng.integers(1, 30, 6400)) for _ in range(2)]
    batches = Pairs(*sides).batches(32, (0, 0), sorted_sides=2)
    assert sorted(np.concatenate(batches)) == list(range(6400))
    slots = sum(side.padded(rows).size for side in sides for rows in batches)
    assert slots < 1.15 * sum(len(side.ids) for side in sides)
