"""How often the host would wait for a GPU. Torch's meta device, which holds no data, stands in."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from jobs import SHAPES, write_job
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from huiying.models import optimizers, train
from huiying.models.beam import beam_search
from huiying.models.store import build_network

aten = torch.ops.aten
META = torch.device("meta")


class Waits(TorchDispatchMode):
    """Lists the blocking copies to and from the device, and answers a read with zeros.

    What needs the device's values to go on, such as `item` or indexing by a mask, fails on it.
    """

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if operator in (aten._to_copy.default, aten.to.dtype_layout, aten.to.device):
            target = kwargs.get("device") or (args[1:] or [args[0].device])[0]
            if target != args[0].device and not (kwargs.get("non_blocking") or True in args[2:4]):
                self.found.append(f"to {target}")
            if args[0].is_meta and target != META:
                return torch.zeros_like(args[0], device=target)
        elif operator is aten.copy_.default and args[0].device != args[1].device:
            self.found += [] if args[2:] == (True,) else ["copy"]
            return args[0]
        elif len({t.device for t in tree_leaves(args) if torch.is_tensor(t) and t.ndim}) > 1:
            self.found.append(str(operator))  # such as an index that is still on the CPU
        return operator(*args, **kwargs)


def test_the_count_sees_each_kind_of_wait():
    there, here = torch.ones(3, device=META), torch.tensor([0, 1])
    with Waits() as waits:
        here.to(META, non_blocking=True)
        here.to(META), there.cpu(), there[here]
        for read in (there.sum().item, there.nonzero, lambda: there[there > 0]):
            with pytest.raises((RuntimeError, NotImplementedError)):
                read()
    assert waits.found == ["to meta", "to cpu", "aten.index.Tensor"]


@pytest.mark.parametrize("kind", SHAPES)
def test_a_training_step_never_waits(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(train, "best_device", lambda choice: META)
    # The meta device has neither autocast nor fused kernels.
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(optimizers, "AdamW", lambda *a, fused, **k: torch.optim.AdamW(*a, **k))
    trainer = train.Trainer(write_job(tmp_path / "job", kind, optimizer="muon"))
    with Waits() as waits:
        trainer.step(np.arange(16))
    assert waits.found == []


@pytest.mark.parametrize("kind", ["Transformer", "Seq2Seq"])
def test_beam_search_waits_only_for_its_results(tmp_path, kind):
    network = build_network(write_job(tmp_path / "job", kind)).to(META).eval()
    with Waits() as waits:
        beam_search(network, torch.tensor([[4, 5], [6, 0]]), width=3, max_tokens=3)
    assert waits.found == ["to cpu", "to cpu"]  # the scores, and the tokens
