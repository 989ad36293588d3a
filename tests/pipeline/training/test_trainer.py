"""Training through torchrun, with gloo on loopback."""

import os
import subprocess
import sys

import psutil
import pytest
import torch
from jobs import SHAPES, history, write_job
from safetensors.torch import load_file

from huiying.pipeline.runtime.ports import free_port
from huiying.pipeline.runtime.run import Run
from huiying.pipeline.training.launch import failure, run_job
from huiying.settings import load_settings
from huiying.storage.errors import TransientError, UserError

TWO_HOSTS = 'cluster.hosts=["127.0.0.1", "other"]'

# Every network's gradients, for batches that split evenly, unevenly, and leave a process nothing.
GRADIENTS = """
import sys, numpy, torch
from pathlib import Path
from huiying.models import device, group, siamese, train

device.has_bf16 = lambda device: False
siamese.drop_words = lambda tokens: tokens[:, :1]
found = {}
with group.joined(torch.device("cpu")):
    for job in sorted(Path("jobs").iterdir()):
        trainer = train.Trainer(job)
        def record():
            for name, weight in trainer.network.named_parameters():
                found[job.name, size, name] = weight.grad.clone()
        trainer.optimizers[0].step = record
        for size in (8, 5, 1):
            trainer.step(numpy.arange(size))
    if group.rank() == 0:
        torch.save(found, sys.argv[1])
"""


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def ssh(tmp_path, monkeypatch):
    """Put a stand-in on the path. As ssh does, it hands its last argument to a shell."""

    def install(script='for last; do :; done; sh -c "$last"'):
        (tmp_path / "ssh").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "ssh").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return install


def train(job, workspace, *overrides, **options):
    run_job("generator", job, Run(workspace, load_settings(overrides), **options))


def test_two_processes_get_the_gradients_of_one(tmp_path):
    (tmp_path / "jobs").mkdir()
    for kind in SHAPES:
        write_job(tmp_path / "jobs" / kind, kind, dropout=0)
    (tmp_path / "gradients.py").write_text(GRADIENTS)
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-port={free_port()}"]
    for name, launcher in (("one", []), ("two", torchrun)):
        subprocess.run([sys.executable, *launcher, "gradients.py", name], check=True)
    one, two = torch.load("one"), torch.load("two")
    assert {key[0] for key in one} == set(SHAPES)
    torch.testing.assert_close(two, one, atol=1e-5, rtol=1e-4)


def test_two_hosts_train_as_one_process_does_even_after_a_kill(tmp_path, workspace, ssh):
    ssh()
    # Batches of 15, and a last one of a single pair. The name is one that a shell would split.
    budget = {"steps": 400, "batch_size": 15, "pairs": 196, "dropout": 0, "learning_rate": 5e-4}
    one, two = (write_job(tmp_path / n, "Transformer", **budget) for n in ("one", "两 台; true"))
    train(one, workspace)

    def kill_a_trainer(share, line):
        if list(two.glob("checkpoint-*.pt")):
            family = psutil.Process().children(recursive=True)
            next(p for p in family if p.cmdline()[3:4] == ["huiying.models.train"]).kill()

    with pytest.raises(TransientError, match="goes on from its checkpoint"):
        train(two, workspace, "cluster.processes=2", progress=kill_a_trainer)
    shares = []
    train(two, workspace, TWO_HOSTS, progress=lambda share, line: shares.append(share))

    assert shares[0] > 0
    ours, theirs = ([row["valid_loss"] for row in history(job)["curve"]] for job in (two, one))
    assert ours == pytest.approx(theirs, abs=0.01)
    assert ours[-1] < ours[0] / 2
    assert (
        load_file(two / "model.safetensors").keys() == load_file(one / "model.safetensors").keys()
    )


def test_a_host_that_refuses_ssh_is_named_at_once(tmp_path, workspace, ssh):
    ssh("echo 'ssh: connect to host other port 22: Connection refused' >&2; exit 255")
    with pytest.raises(UserError, match=r"host other(.|\n)*ssh without a password"):
        train(write_job(tmp_path / "job", "Ranker"), workspace, TWO_HOSTS)


def test_a_host_that_cannot_see_the_workspace_is_named(tmp_path, workspace, ssh):
    ssh('for last; do :; done; sh -c "$last-unmounted"')
    with pytest.raises(UserError, match="cannot see the job"):
        train(write_job(tmp_path / "job", "Ranker"), workspace, TWO_HOSTS)


@pytest.mark.parametrize(
    ("status", "log", "kind"),
    [
        (255, "Timeout, server gpu2 not responding.", TransientError),
        (1, "[rank0]: RuntimeError: [gloo] Connection closed by peer", TransientError),
        (1, "[rank1]: RuntimeError: mat1 and mat2 shapes cannot be multiplied", UserError),
    ],
)
def test_only_a_lost_host_is_worth_another_try(status, log, kind):
    assert type(failure("ranker", status, log, started=True)) is kind


def test_a_host_cannot_pass_as_an_option_of_ssh():
    with pytest.raises(UserError, match=r"cluster\.hosts"):
        load_settings(['cluster.hosts=["here", "-oPort=1"]'])
