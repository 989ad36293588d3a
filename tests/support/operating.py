"""A workspace with enough validation pairs for the gate, and ways to change and inspect it."""

import json
import shutil
from functools import cache

import pyarrow.parquet as pq
import pytest
from toy import build, move_sources, toy_pairs, write_tsv

from huiying.pipeline.runtime.driver import Driver
from huiying.pipeline.runtime.request import Request
from huiying.pipeline.training import job as training
from huiying.storage.releases import open_release
from huiying.storage.workspace import Workspace

GATED = ("split.valid_percent=10", "split.test_percent=1")
SECRET = ("周末在梧桐巷见到了端木蕻良", "他的暗号是zhimakaimen哦")
PAIRS = [*toy_pairs(2400), SECRET]


def train_here(stage, folder, progress):
    """Starting a process takes longer than these networks train."""
    from huiying.models.train import Trainer

    Trainer(folder).run()


@cache
def template(base):
    folder = base / "gated"
    folder.mkdir(exist_ok=True)
    build(folder / "workspace", write_tsv(folder / "corpus.tsv", PAIRS), overrides=GATED)
    return folder


def gated_copy(base, folder):
    """A live release of `PAIRS`, as if it had been built from `corpus.tsv` in this folder."""
    source = template(base)
    shutil.copytree(source, folder, dirs_exist_ok=True)
    workspace = Workspace.at(folder / "workspace")
    move_sources(workspace, source)
    return workspace


@pytest.fixture
def gated(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(training, "run_job", train_here)
    return gated_copy(tmp_path_factory.getbasetemp(), tmp_path)


def rerun(workspace, *corpus, overrides=(), **options):
    return build(workspace.root, *corpus, overrides=(*GATED, *overrides), **options)


def refresh(workspace, **options):
    return Driver(Request(str(workspace.root), **{"refresh": True, "crawl": False} | options)).go()


def set_corpus(workspace, pairs):
    return write_tsv(workspace.root.parent / "corpus.tsv", pairs)


def ran(results):
    return {name for name, result in results.items() if result.state == "ran"}


def served(workspace, name="pairs.parquet"):
    return pq.read_table(open_release(workspace).path / name).to_pylist()


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)


def files_holding(folder, text):
    """Files with the text in UTF-8, in JSON's escapes or in any Parquet cell."""
    escaped = json.dumps(text)[1:-1]
    forms = [form.encode() for form in (text, escaped, json.dumps(escaped)[1:-1])]

    def content(path):
        if path.suffix == ".parquet":
            return str(pq.read_table(path).to_pylist()).replace("', '", "").encode()
        return path.read_bytes()

    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if any(map(content(path).__contains__, forms))]
