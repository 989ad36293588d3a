"""A published corpus's own validation and test parts stay out of training."""

import io
import json

import pytest
from reading import read_stage, save, stored

from huiying.pipeline.corpus.preview import preview, scratch_run
from huiying.settings import load_settings

SIZES = {"valid": 2, "train": 5, "test": 3}
PARTS = {
    part: [[f"{part}第{n}问", f"第{n}答"] for n in range(size)] for part, size in SIZES.items()
}
ROLES = {"corpus": 5, "curated": 0, "valid": 2, "test": 3}


def one_file():
    return [save("LCCC.json", json.dumps(PARTS))]


def files(pattern):
    return [save(pattern.format(part), json.dumps(rows)) for part, rows in PARTS.items()]


def folder(pattern):
    files(f"data/{pattern}")
    return ["data"]


SHAPES = {
    "one file": one_file,
    "a folder": lambda: folder("LCCC-base_{}.json"),
    "named files": lambda: files("lccc_base_{}.jsonl"),
    "subfolders": lambda: folder("{}/0001.json"),
    "hub shards": lambda: folder("{0}-00000-of-00001.json"),
}


def sizes(result):
    return {role: len(stored(result, role)) for role in result.shards}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_each_part_takes_its_role_whatever_the_cap_and_a_named_file_comes_first(shape):
    corpus = shape()
    result = read_stage(*corpus)
    assert sizes(result) == ROLES
    assert [pair.context for pair in stored(result, "test")] == [c for c, _ in PARTS["test"]]
    assert sizes(read_stage(*corpus, overrides=["read.max_pairs=1"])) == ROLES | {"corpus": 1}
    mine = save("mine.tsv", "在吗\t在\n")
    assert sizes(read_stage(*corpus, overrides=[f"split.test={mine}"])) == ROLES | {"test": 1}


def test_a_test_file_with_no_training_file_beside_it_is_a_corpus():
    rows = json.dumps(PARTS["test"])
    assert sizes(read_stage(save("lccc_base_test.json", rows)))["corpus"] == 3
    assert sizes(read_stage(save("one.json", json.dumps({"test": PARTS["test"]}))))["corpus"] == 3
    assert sizes(read_stage(save("train.json", rows), save("blood_test.json", rows)))["corpus"] == 6
    assert sizes(read_stage(save("lccc_large.json", rows), "lccc_base_test.json"))["test"] == 3


def test_pairs_shows_every_part_as_read_and_counts_those_held_out(workspace):
    with scratch_run(workspace, load_settings(), one_file(), []) as run:
        preview(run, "raw", raw := io.StringIO())
        counts = preview(run, "kept", kept := io.StringIO())
    shown = [list(json.loads(line).values()) for line in raw.getvalue().splitlines()]
    assert shown == [pair for rows in PARTS.values() for pair in rows]
    assert len(kept.getvalue().splitlines()) == 5
    assert "Read 10 = kept 5 + dropped 0 + held out 5." in counts
