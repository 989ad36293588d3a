import json
import subprocess
import sys
import time

import pytest
import torch
from jobs import SHAPES, history, write_job

from huiying.models import train
from huiying.models.beam import beam_search
from huiying.models.checkpoint import load_checkpoint, save_checkpoint
from huiying.models.store import load_network

CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


@pytest.fixture(params=["cpu", CUDA])
def device(request, monkeypatch):
    monkeypatch.setattr(train, "best_device", lambda choice: torch.device(request.param))
    return request.param


class Interrupted(train.Trainer):
    def step(self, rows):
        if self.history.step == 30:
            self.checkpoint()  # between validations, as the clock's checkpoints fall
            raise KeyboardInterrupt
        super().step(rows)


@pytest.mark.parametrize(
    ("kind", "optimizer"), [*((kind, "adamw") for kind in SHAPES), ("Transformer", "muon")]
)
def test_each_network_learns_and_resumes(tmp_path, kind, optimizer, device, capsys):
    whole, broken = (
        write_job(tmp_path / name, kind, optimizer=optimizer) for name in ("whole", "broken")
    )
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


@pytest.mark.parametrize("kind", ["Siamese", "Ranker"])
def test_trained_weights_encode_on_either_device(tmp_path, kind, device):
    trainer = train.Trainer(write_job(tmp_path / "job", kind, steps=20))
    trainer.run()
    tokens, role = torch.tensor([[9, 5, 0], [17, 4, 6]]), [0] * (kind == "Ranker")
    expected = trainer.network.eval()(tokens, *role).cpu()
    found = load_network(trainer.job).cpu()(tokens, *role)
    torch.testing.assert_close(found, expected, atol=5e-3, rtol=0)


@pytest.mark.parametrize("kind", ["Transformer", "Seq2Seq"])
def test_trained_weights_decode_on_either_device(tmp_path, kind, device):
    job = write_job(tmp_path / "job", kind, steps=200)
    train.Trainer(job).run()
    for where in {device, "cpu"}:
        contexts = torch.tensor([[9], [17]])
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
    trainer.network.load_state_dict(load_network(job).state_dict())
    assert trainer.validation_loss() == pytest.approx(best["valid_loss"])


def test_a_damaged_checkpoint_is_not_used(tmp_path):
    save_checkpoint(tmp_path, {"weights": torch.ones(1000)})
    assert load_checkpoint(tmp_path)["weights"].sum() == 1000
    (path,) = tmp_path.glob("checkpoint-*")
    path.write_bytes(path.read_bytes().replace(b"\x00\x00\x80\x3f", b"\x00\x00\x00\x00", 1))
    assert load_checkpoint(tmp_path) is None


def test_a_gpu_out_of_memory_names_the_remedy(tmp_path, monkeypatch, capsys):
    def exhausted(self, rows):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    monkeypatch.setattr(train.Trainer, "step", exhausted)
    with pytest.raises(SystemExit):
        train.main(write_job(tmp_path / "job", "Ranker"))
    assert "batch_size" in json.loads(capsys.readouterr().out.splitlines()[-1])["error"]
