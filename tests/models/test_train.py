import json
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from huiying.models import train
from huiying.models.beam import beam_search
from huiying.models.checkpoint import load_checkpoint, save_checkpoint
from huiying.models.sequences import END, Pairs, Sequences
from huiying.models.store import load_network

COMMON = {"vocabulary": 24, "dimensions": 16, "layers": 2, "dropout": 0.1}
ATTENTION = {"width": 32, "heads": 2, "feed_forward": 32}
SHAPES = {
    "Transformer": COMMON | ATTENTION | {"tie_output": True},
    "Seq2Seq": COMMON | {"width": 32, "tie_output": False},
    "Siamese": COMMON | {"hidden": 8},
    "Ranker": COMMON | ATTENTION | {"positions": 8},
}
BUDGET = {"steps": 60, "epochs": 1000, "batch_size": 16, "learning_rate": 0.01, "warmup_steps": 5}
BUDGET |= {"schedule": "linear", "weight_decay": 0.01, "validate_every": 20, "patience": 99}
CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


@pytest.fixture(params=["cpu", CUDA])
def device(request, monkeypatch):
    monkeypatch.setattr(train, "best_device", lambda: torch.device(request.param))
    return request.param


def copying_pairs(count, seed, shift=0):
    """The reply repeats the context's first token or, with a shift, another one."""
    rng = np.random.default_rng(seed)
    contexts = [rng.integers(4, 24, rng.integers(1, 4)).tolist() for _ in range(count)]
    replies = ([4 + (context[0] - 4 + shift) % 20, END] for context in contexts)
    return Pairs(Sequences.of(contexts), Sequences.of(replies))


def write_job(folder, kind, valid_shift=0, **budget):
    folder.mkdir()
    (folder / "network.json").write_text(json.dumps({"kind": kind} | SHAPES[kind]))
    (folder / "training.json").write_text(json.dumps(BUDGET | {"seed": 0} | budget))
    copying_pairs(200, 0).save(folder / "train.safetensors")
    copying_pairs(48, 1, valid_shift).save(folder / "valid.safetensors")
    save_file({}, folder / "initial.safetensors")
    return folder


def history(job):
    return json.loads((job / "history.json").read_text())


class Interrupted(train.Trainer):
    def step(self, rows):
        if self.history.step == 30:
            self.checkpoint()  # between validations, as the clock's checkpoints fall
            raise KeyboardInterrupt
        super().step(rows)


@pytest.mark.parametrize("kind", SHAPES)
def test_each_network_learns_and_resumes(tmp_path, kind, device, capsys):
    whole, broken = (write_job(tmp_path / name, kind) for name in ("whole", "broken"))
    trainer = train.Trainer(whole)
    untrained = trainer.validation_loss()
    trainer.run()
    with pytest.raises(KeyboardInterrupt):
        Interrupted(broken).run()
    capsys.readouterr()
    train.Trainer(broken).run()

    assert json.loads(capsys.readouterr().out.splitlines()[0])["step"] == 30
    assert history(broken)["curve"][-1]["valid_loss"] < 0.7 * untrained
    if device == "cpu":
        assert history(broken)["curve"] == history(whole)["curve"]
        assert (broken / "model.safetensors").read_bytes() == (
            whole / "model.safetensors"
        ).read_bytes()


def test_trained_weights_decode_on_either_device(tmp_path, device):
    job = write_job(tmp_path / "job", "Transformer", steps=200)
    train.Trainer(job).run()
    for where in {device, "cpu"}:
        contexts = torch.tensor([[9], [17]], device=where)
        beams = beam_search(load_network(job).to(where), contexts, 3, 5)
        assert [beam[0].tokens for beam in beams] == [[9], [17]]


def test_sigkill_costs_nothing_but_time(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    whole, killed = (write_job(tmp_path / n, "Transformer", steps=200) for n in ("whole", "killed"))
    command = [sys.executable, "-m", "huiying.models.train"]
    with subprocess.Popen([*command, killed], stdout=subprocess.DEVNULL) as process:
        while not list(killed.glob("checkpoint-*.pt")) and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert not (killed / "model.safetensors").exists()

    resumed, _ = (
        subprocess.run([*command, job], capture_output=True, check=True) for job in (killed, whole)
    )
    assert json.loads(resumed.stdout.splitlines()[0])["step"] > 0
    assert (killed / "model.safetensors").read_bytes() == (whole / "model.safetensors").read_bytes()


def test_it_stops_early_and_keeps_the_best_weights(tmp_path):
    job = write_job(tmp_path / "job", "Transformer", valid_shift=1, steps=2000, patience=2)
    trainer = train.Trainer(job)
    trainer.run()
    curve = history(job)["curve"]
    best = min(curve, key=lambda row: row["valid_loss"])
    assert curve[-1]["step"] == best["step"] + 40
    trainer.network = load_network(job)
    assert trainer.validation_loss() == pytest.approx(best["valid_loss"])


def test_a_damaged_checkpoint_is_not_used(tmp_path):
    save_checkpoint(tmp_path, {"weights": torch.ones(1000)})
    assert load_checkpoint(tmp_path)["weights"].sum() == 1000
    (path,) = tmp_path.glob("checkpoint-*")
    path.write_bytes(path.read_bytes().replace(b"\x00\x00\x80\x3f", b"\x00\x00\x00\x00", 1))
    assert load_checkpoint(tmp_path) is None
