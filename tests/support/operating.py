"""A workspace with enough validation pairs for the gate, and ways to change and inspect it."""

import json

import pyarrow.parquet as pq
import pytest
from toy import build, copy_of, toy_pairs, write_tsv

from huiying.pipeline.runtime.driver import Driver
from huiying.pipeline.runtime.request import Request
from huiying.storage.releases import open_release

GATED = ("split.valid_percent=10", "split.test_percent=1")
SECRET = ("周末在梧桐巷见到了端木蕻良", "他的暗号是zhimakaimen哦")
PAIRS = [*toy_pairs(2400), SECRET]


def build_gated(folder):
    build(folder / "workspace", write_tsv(folder / "corpus.tsv", PAIRS), overrides=GATED)


@pytest.fixture
def gated(tmp_path, tmp_path_factory):
    """A live release of `PAIRS`, built from `corpus.tsv` in the test's folder."""
    return copy_of(build_gated, tmp_path_factory, tmp_path)


def rerun(workspace, *corpus, overrides=(), **options):
    return build(workspace.root, *corpus, overrides=(*GATED, *overrides), **options)


def refresh(workspace, **options):
    return Driver(Request(str(workspace.root), **{"refresh": True, "crawl": False} | options)).go()


def set_corpus(workspace, pairs):
    return write_tsv(workspace.root.parent / "corpus.tsv", pairs)


def ran(results):
    return {name for name, result in results.items() if result.state == "ran"}


def served(workspace, *names):
    """The rows of these files of the live release, or else all its pairs."""
    folder, names = open_release(workspace).path, names or ("curated.parquet", "pairs.parquet")
    return [row for name in names for row in pq.read_table(folder / name).to_pylist()]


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
