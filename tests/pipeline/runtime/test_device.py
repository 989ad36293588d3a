"""The `device` setting, with stand-ins for `nvidia-smi` and for what torch says of a card."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from jobs import write_job
from toy import build

from huiying.chat import Bot, networks
from huiying.models.device import best_device
from huiying.pipeline.runtime import device
from huiying.pipeline.runtime.device import describe_device
from huiying.pipeline.runtime.run import Run
from huiying.pipeline.training.launch import run_job
from huiying.settings.load import chosen_device, load_settings, using_device
from huiying.storage.errors import UserError

ARCHITECTURES = {
    None: [],
    "12.6": ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90"],
    "13.0": ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"],
}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine without a GPU. Call it to put in a card, a driver and a build of torch."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(device, "PCI", tmp_path / "pci")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.cuda, "enable_cudnn_sdp", lambda enabled: None)

    def install(capability, driver, cuda):
        smi = tmp_path / "nvidia-smi"
        smi.write_text(f"#!/bin/sh\necho 'Card X, {driver}.54.03, {capability}'\n")
        smi.chmod(0o755)
        starts = bool(cuda) and driver >= {"12.6": 525, "13.0": 580}[cuda]
        major, minor = map(int, capability.split("."))
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: starts)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ARCHITECTURES[cuda])
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (major, minor))
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Card X")

    return install


@pytest.mark.parametrize(
    ("capability", "cuda"), [("7.5", "13.0"), ("8.9", "13.0"), ("13.0", "13.0"), ("7.0", "12.6")]
)
def test_a_usable_gpu_is_used_unless_the_cpu_is_chosen(machine, capability, cuda):
    machine(capability, 580, cuda)
    assert describe_device("auto") == describe_device("cuda") == "Using the GPU: Card X."
    assert (best_device().type, best_device("cpu").type) == ("cuda", "cpu")


@pytest.mark.parametrize(
    ("capability", "driver", "cuda", "explanation"),
    [
        ("8.0", 535, "13.0", r"driver, 535, is too old.* Install PyTorch \S+ built for CUDA 12.6"),
        ("8.0", 515, "13.0", r"driver, 515, is too old.* Install NVIDIA's driver 580 or later\.$"),
        ("12.0", 570, "13.0", r"driver, 570, is too old.* Install NVIDIA's driver 580"),
        ("7.0", 580, "13.0", r"no kernels .* 7.0. Install PyTorch \S+ built for CUDA 12.6"),
        ("7.0", 515, "13.0", r"driver 525 or later and PyTorch \S+ built for CUDA 12.6"),
        ("12.0", 580, "12.6", r"no kernels .* 12.0. Install PyTorch \S+ built for CUDA 13.0"),
        ("8.6", 580, None, r"for the CPU only. Install PyTorch \S+ built for CUDA 13.0"),
        ("3.7", 470, "13.0", r"too old for PyTorch"),
    ],
)
def test_an_unusable_gpu_is_explained_and_left_alone(
    machine, capability, driver, cuda, explanation
):
    machine(capability, driver, cuda)
    assert best_device().type == "cpu"
    line = describe_device("auto")
    assert line.startswith("Using the CPU, since the Card X") and re.search(explanation, line)
    with pytest.raises(UserError, match=r"device=cuda needs a GPU, but the Card X"):
        describe_device("cuda")


def test_a_card_without_a_driver_is_noticed(machine):
    assert describe_device("auto") == "Using the CPU, since no NVIDIA GPU was found."
    (card := device.PCI / "0000:01:00.0").mkdir(parents=True)
    (card / "vendor").write_text("0x10de\n")
    (card / "class").write_text("0x030200\n")
    assert "no working driver" in describe_device("auto")


def test_the_cards_to_train_on_are_the_visible_ones(machine, monkeypatch):
    assert device.gpu_ids("auto") == []
    machine("8.0", 580, "13.0")
    assert (device.gpu_ids("auto"), device.gpu_ids("cpu")) == (["0"], [])
    for visible, ids in (("2, 3", ["2", "3"]), ("", []), ("-1", [])):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        assert device.gpu_ids("auto") == ids


def test_the_setting_comes_from_each_source(monkeypatch):
    assert load_settings().device == chosen_device() == "auto"
    Path("huiying.toml").write_text('device = "cuda"\n')
    assert load_settings().device == chosen_device() == "cuda"
    with using_device(load_settings(["device=CPU"]).device):
        assert chosen_device() == "cpu"
    assert chosen_device() == "cuda"
    monkeypatch.setenv("HUIYING_DEVICE", "tpu")
    with pytest.raises(UserError, match="auto, cpu, cuda"):
        load_settings()


def test_a_bot_answers_on_the_chosen_device(machine, trained, monkeypatch):
    monkeypatch.setenv("HUIYING_DEVICE", "cuda")
    with pytest.raises(UserError, match="huiying doctor"):
        Bot.load(trained.root).reply("周末去爬山")
    machine("8.0", 580, "13.0")
    monkeypatch.setenv("HUIYING_DEVICE", "cpu")
    assert Bot.load(trained.root).reply("周末去爬山").text


def test_the_trainer_is_given_the_setting(tmp_path, workspace, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    run = Run(workspace, load_settings(["device=cuda"]))
    with pytest.raises(UserError, match="has no usable GPU"):
        run_job("ranker", write_job(tmp_path / "job", "Ranker"), run)


def test_indexing_is_given_the_setting_and_no_key_holds_it(copied, tmp_path, monkeypatch):
    options = {"overrides": ["device=cpu"], "until": "index"}
    results = build(copied.root, tmp_path / "corpus.tsv", **options)
    assert "ran" not in {result.state for result in results.values()}
    asked = set()
    monkeypatch.setattr(networks, "best_device", lambda choice: asked.add(choice) or "cpu")
    build(copied.root, tmp_path / "corpus.tsv", force=("index",), **options)
    assert asked == {"cpu"}


def test_doctor_reports_without_writing_or_downloading(tmp_path):
    command = [sys.executable, "-c", "from huiying.app.cli import main; main()", "doctor"]
    offline = {"HF_HOME": "hub", "HF_HUB_OFFLINE": "1", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        [*command, "--set", "device=cuda"], env=os.environ | offline, capture_output=True, text=True
    )
    for line in (r"Cores: +\d", r"Memory: +\d", r"Disk: +\d", r"ranker\.base .* is not at hand"):
        assert re.search(line, done.stdout)
    assert done.returncode == 1 and done.stderr.startswith("huiying: device=cuda needs a GPU")
    assert not list(tmp_path.iterdir())
