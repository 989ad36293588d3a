"""The disk's size is made up. What the stages write is real."""

from types import SimpleNamespace

import pytest
from operating import train_here
from toy import TINY, build, toy_pairs, write_tsv

from huiying.pipeline.runtime import space
from huiying.pipeline.training import job as training
from huiying.settings import load_settings
from huiying.storage.errors import UserError
from huiying.storage.files import read_json, size_of, write_json

WIDE = ("ranker.dimensions=256",)


@pytest.fixture
def free(monkeypatch):
    def have(size):
        disk = SimpleNamespace(disk_usage=lambda path: SimpleNamespace(free=size))
        monkeypatch.setattr(space, "shutil", disk)

    return have


@pytest.mark.parametrize("size, last", [(100, "read"), (400_000, "split")])
def test_a_run_that_cannot_fit_ends_before_it_trains(workspace, tmp_path, free, size, last):
    free(size)
    with pytest.raises(UserError, match=r"at least \d+ MB too small.*huiying gc"):
        build(workspace.root, write_tsv(tmp_path / "a.tsv", toy_pairs(2400)), overrides=WIDE)
    assert read_json(workspace.last_run)["stages"][-1]["name"] == last


def test_no_floor_is_above_what_its_stage_writes(workspace, tmp_path, monkeypatch):
    floors = {}
    monkeypatch.setattr(training, "run_job", train_here)
    monkeypatch.setattr(space, "shortfall", lambda run, given: 1)
    monkeypatch.setattr(space, "check_fit", lambda run, given: floors.update(given))
    corpus = write_tsv(tmp_path / "a.tsv", toy_pairs(1200))
    build(workspace.root, corpus, overrides=WIDE, until="release")
    assert set(floors) == {"clean", "segment", "generator", "ranker", "index", "release"}
    assert all(0 < floors[stage] <= size_of(workspace.stage(stage)) for stage in floors)


def test_a_cached_run_needs_no_room(copied, free):
    free(0)
    assert build(copied.root)["promote"].outcome == "Unchanged"


def test_a_base_model_is_sized_by_the_layers_that_are_taken(tmp_path):
    from transformers import BertConfig, BertModel

    config = BertConfig(hidden_size=48, intermediate_size=96, num_hidden_layers=3, vocab_size=9)
    write_json(tmp_path / "config.json", config.to_dict())
    layers = BertModel(config).encoder.layer[:2]
    matrices = sum(p.nbytes for p in layers.parameters() if p.dim() == 2)
    settings = load_settings([*TINY, "ranker.layers=2"])
    assert space.weight_bytes(settings, tmp_path)["ranker"] == matrices
