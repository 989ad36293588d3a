import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from huiying.models.interaction import late_interaction
from huiying.models.ranker import CONTEXT, HISTORY, REPLY, Ranker
from huiying.models.sequences import END, START

SHAPE = {"positions": 16, "layers": 3, "width": 8, "heads": 2, "feed_forward": 8, "dimensions": 4}


def plain_match(one, other):
    def seeking(texts):
        own, sought = (text.numpy() for text in texts)
        best = [max(a @ b / np.sqrt((a @ a) * (b @ b)) for b in sought) for a in own]
        return np.average(best, weights=np.linalg.norm(own, axis=1))

    return (seeking((one, other)) + seeking((other, one))) / 2


def test_late_interaction_is_that_of_a_plain_loop():
    torch.manual_seed(0)
    left, right = ([torch.randn(length, 5) for length in side] for side in ([1, 7, 3], [4, 2]))
    found = late_interaction(*(pad_sequence(side, batch_first=True) for side in (left, right)))
    expected = [[plain_match(one, other) for other in right] for one in left]
    assert found.numpy() == pytest.approx(np.array(expected), abs=1e-6)


def test_what_follows_the_first_end_token_is_history():
    tokens = torch.tensor([[START, 5, END, 6, END], [START, 5, 6, 7, END]])
    ranker = Ranker(9, **SHAPE, dropout=0, reads_history=True)
    roles = ranker.token_roles(tokens, torch.tensor([CONTEXT, REPLY]))
    assert roles.tolist() == [[CONTEXT] * 3 + [HISTORY] * 2, [REPLY] * 5]


def test_only_what_lies_above_the_frozen_layers_learns():
    ranker = Ranker(9, **SHAPE, dropout=0, frozen=2)
    ranker.loss(*torch.randint(4, 9, (2, 6, 5))).backward()
    learning = {name for name, weight in ranker.named_parameters() if weight.grad is not None}
    above = ("layers.2.", "roles.", "project.")
    assert learning == {name for name in ranker.state_dict() if name.startswith(above)}
