import inspect

import pytest

from huiying.pipeline.graph import plan
from huiying.pipeline.runtime import overlap
from huiying.pipeline.runtime.request import Request
from huiying.settings import load_settings


@pytest.mark.parametrize("kind", [{}, {"experiment": True}, {"refresh": True}])
def test_each_stage_follows_what_it_needs_and_takes_it_by_name(kind):
    earlier = set()
    for stage in plan(Request(**kind)):
        assert {*stage.needs, *stage.after} <= earlier
        inspect.signature(stage.function).bind("run", **dict.fromkeys(stage.needs))
        earlier.add(stage.name)
    assert ("seq2seq" in earlier) == ("promote" not in earlier) == ("experiment" in kind)


@pytest.mark.parametrize(
    "cores, gpus, overrides, cards",
    [
        (2, [], [], [None]),
        (2, [], ["cluster.stages_at_once=2"], [None, None]),
        (64, [], [], [None] * 3),
        (64, ["0"], [], [None]),
        (2, ["4", "7"], [], ["4", "7"]),
        (64, ["0", "1"], ["cluster.processes=2"], [None]),
    ],
)
def test_stages_overlap_where_each_has_cores_or_a_gpu(monkeypatch, cores, gpus, overrides, cards):
    monkeypatch.setattr(overlap, "cores", lambda: cores)
    monkeypatch.setattr(overlap, "gpu_ids", lambda device: gpus)
    lanes = overlap.lanes(load_settings(overrides))
    assert [lane.get("CUDA_VISIBLE_DEVICES") for lane in lanes] == cards
