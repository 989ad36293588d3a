"""`hf://` corpora and the ranker's base, through the real client and a stand-in hub."""

import gzip
import json
import os
import socket
import subprocess
import sys

import pytest
from hub_site import REPOSITORY, running_hub
from huggingface_hub import constants
from reading import read_stage, stored

from huiying.pipeline.runtime.run import Run
from huiying.pipeline.training.base_model import fetch_base
from huiying.pipeline.training.hub import WEIGHTS, Pretrained
from huiying.settings import load_settings
from huiying.storage.errors import TransientError, UserError
from huiying.storage.workspace import Sources

URL = f"hf://datasets/{REPOSITORY}/对话.jsonl.gz"


def dialogues(*turns):
    return gzip.compress(f"{json.dumps(turns)}\n".encode() * 20)


def point_at(monkeypatch, url):
    """The client has read `HF_ENDPOINT` already."""
    monkeypatch.setattr(constants, "ENDPOINT", url)
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    monkeypatch.setattr("huiying.pipeline.runtime.workers.cores", lambda: 1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    with running_hub() as running:
        running.files["对话.jsonl.gz"] = dialogues("在吗", "在的")
        point_at(monkeypatch, running.url)
        yield running


def test_the_command_reads_from_the_endpoint_and_sends_no_telemetry(hub, tmp_path):
    command = [sys.executable, "-c", "from huiying.app.cli import main; main()", "pairs", "--raw"]
    plain = {n: v for n, v in os.environ.items() if "TELEMETRY" not in n and n != "DO_NOT_TRACK"}
    environment = plain | {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "home")}
    lines = subprocess.check_output([*command, URL], env=environment).splitlines()
    assert list(map(json.loads, lines)) == [{"context": "在吗", "response": "在的"}] * 20
    assert all(REPOSITORY in path or path.startswith("/content/") for path, _ in hub.log)
    assert not any("torch" in agent for _, agent in hub.log)


def test_a_corpus_is_cached_until_it_changes(hub):
    assert len(stored(read_stage(URL, overrides=["read.max_pairs=7"]))) == 7
    assert read_stage(URL, overrides=["read.max_pairs=7"]).cached
    hub.files["对话.jsonl.gz"] = dialogues("在吗", "不在")
    assert stored(read_stage(URL, overrides=["read.max_pairs=7"]))[0].response == "不在"


@pytest.mark.parametrize(
    ("url", "status"), [(f"{URL}.typo", 404), ("hf://datasets/owner/typo/a.jsonl", 401)]
)
def test_a_wrong_name_is_not_worth_another_try(hub, url, status):
    with pytest.raises(UserError, match=f"HTTP {status}") as refusal:
        read_stage(url)
    assert not isinstance(refusal.value, TransientError)


def test_a_hub_that_is_down_is_worth_another_try(hub, monkeypatch):
    hub.outage = 503
    with pytest.raises(TransientError, match="HTTP 503"):
        read_stage(URL)
    with socket.socket() as closed:  # bound but not listening, so that it refuses
        closed.bind(("127.0.0.1", 0))
        point_at(monkeypatch, f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(TransientError):
            read_stage(URL)


@pytest.mark.parametrize("weights", ["model.safetensors", "pytorch_model.bin"])
def test_the_base_is_downloaded_once_and_all_from_the_mirror(hub, workspace, weights):
    hub.files = {"config.json": b'{"model_type": "bert"}', "vocab.txt": b"[PAD]", weights: b"123"}
    run = Run(workspace, load_settings([f"ranker.base={REPOSITORY}"]), Sources())
    folder = fetch_base(run)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == hub.files
    assert not any("xet" in path for path, _ in hub.log)
    hub.log.clear()
    assert fetch_base(run) == folder and not hub.log


def test_a_model_is_at_hand_only_once_all_its_files_are(hub, workspace):
    hub.files = {"config.json": b"{}", "pooling/config.json": b"[]", "unwanted.onnx": b"1"}
    optional = ["pooling/config.json", "absent.json"]
    model = Pretrained("some.model", REPOSITORY, ["config.json", WEIGHTS], "give up", optional)
    lines = []
    run = Run(workspace, load_settings(), progress=lambda share, line: lines.append(line))
    assert model.at_hand() is None and not hub.log
    with pytest.raises(UserError, match=r"some\.model .* has no model\.safetensors or .*give up"):
        model.fetch(run)
    assert model.at_hand() is None and REPOSITORY in lines[0]
    hub.files["model.safetensors"] = b"123"
    folder = model.fetch(run)
    assert model.at_hand() == folder and len(model.version(folder)) == 3
    assert not (folder / "unwanted.onnx").exists()


@pytest.mark.parametrize("name", ["./no/such/folder", "~/no folder", "owner/typo"])
def test_a_name_that_is_neither_a_folder_nor_on_the_hub_is_refused(hub, workspace, name):
    model = Pretrained("some.model", name, ["config.json"], "give up")
    assert model.at_hand() is None
    with pytest.raises(UserError, match=r"is not a folder.*some\.model=FOLDER, or give up"):
        model.fetch(Run(workspace, load_settings()))
