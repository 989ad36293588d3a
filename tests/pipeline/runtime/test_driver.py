"""What a run computes again, and what it does when something is wrong."""

import errno
import os
import shutil
import subprocess
import sys

import pytest
from operating import PAIRS, flip_a_byte, gated, ran, refresh, rerun, served, set_corpus
from toy import edit_module

from huiying.chat import Bot
from huiying.pipeline.runtime.driver import Driver
from huiying.pipeline.runtime.request import Request
from huiying.storage import retention
from huiying.storage.errors import UserError
from huiying.storage.files import file_digest
from huiying.storage.releases import live_id, open_release
from huiying.storage.status import status

__all__ = ["gated"]

TRAINING = {"word2vec", "retriever", "generator", "ranker"}


def snapshot(workspace):
    return {path: file_digest(path) for path in workspace.root.rglob("*") if path.is_file()}


def test_a_second_run_computes_nothing_even_after_gc(gated):
    retention.collect(gated, 2)
    assert ran(rerun(gated)) == set()


def test_the_beam_width_retrains_nothing(gated):
    results = rerun(gated, overrides=["chat.beam_width=2"], until="release")
    assert "release" in ran(results) <= {"calibrate", "release"}


def test_a_generator_setting_spares_the_other_networks_and_the_index(gated):
    results = rerun(gated, overrides=["generator.steps=5"], until="index")
    assert ran(results) == {"generator"}


def test_editing_the_cleaning_code_reruns_it_and_only_what_its_output_changes(gated, monkeypatch):
    edit_module(monkeypatch, "huiying.text.noise")
    rerun_stages = ran(rerun(gated, until="index"))
    assert "clean" in rerun_stages
    assert rerun_stages.isdisjoint({"read", *TRAINING})


def test_a_row_deleted_from_the_corpus_is_gone_from_the_bot(gated):
    context = next(row["context"] for row in served(gated) if row["part"] == "train")
    assert context in [found.context for found in Bot.load(gated.root).reply(context).candidates]
    set_corpus(gated, [pair for pair in PAIRS if pair[0] != context])
    results = rerun(gated, until="release")
    assert ran(results) >= {"read", "clean", "segment", "split", *TRAINING, "index", "release"}
    bot = Bot.load(gated.root, results["release"].path.name)
    assert context not in bot.assets.corpus.values(range(len(bot.assets.corpus)), "context")[0]


def test_a_dry_run_says_what_would_run_and_writes_nothing(gated, capsys):
    before = snapshot(gated)
    capsys.readouterr()
    rerun(gated, overrides=["generator.steps=5"], dry=True)
    plan = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    stages = ("retriever", "generator", "ranker", "release")
    assert [plan[name] for name in stages] == ["cached", "would run", "cached", "may run"]
    assert snapshot(gated) == before


def test_until_stops_and_force_reruns_one_stage(gated):
    results = rerun(gated, until="split", force=("clean",))
    assert (list(results)[-1], ran(results)) == ("split", {"clean"})
    with pytest.raises(UserError, match=r"no stage 'train'.*generator"):
        rerun(gated, until="train")


@pytest.mark.parametrize("damage", [flip_a_byte, lambda path: path.write_bytes(b"")])
def test_a_damaged_cached_file_is_rebuilt_and_never_released(gated, damage):
    live = open_release(gated)
    damage(next(gated.stage("index").glob("*/index/siamese.npy")))
    rerun(gated, force=("release",))
    assert open_release(gated).verified().files == live.files
    assert status(gated)["run"]["state"] == "completed"


def test_a_run_mends_a_damaged_live_release(gated):
    flip_a_byte(open_release(gated).path / "generator" / "model.safetensors")
    with pytest.raises(UserError, match="damaged"):
        refresh(gated)
    assert ran(rerun(gated)) == {"release"}
    open_release(gated).verified()


def test_a_full_disk_is_named_and_leaves_the_live_release(gated, monkeypatch):
    def full(source, target):
        raise OSError(errno.ENOSPC, "No space left on device")

    live = live_id(gated)
    with monkeypatch.context() as patch, pytest.raises(UserError, match=r"disk is full.*gc"):
        patch.setattr(shutil, "copyfile", full)
        rerun(gated, overrides=["chat.k=3"])
    assert (live_id(gated), status(gated)["run"]["state"]) == (live, "failed")
    assert not list(gated.releases.glob("*.partial"))


@pytest.mark.parametrize("starter", ["deployment", "schedule"])
def test_a_deployment_repeats_the_last_hand_started_run(gated, starter):
    results = Driver(Request(str(gated.root), starter=starter)).go()
    assert ran(results) == set()


def test_repeated_paths_work_from_another_folder(gated, tmp_path, monkeypatch):
    (tmp_path / "words.txt").write_text("端木蕻良\n", "utf-8")
    rerun(gated, "corpus.tsv", overrides=["segment.dictionary=words.txt"])
    monkeypatch.chdir(gated.root)
    settings = Request(str(gated.root), starter="schedule").settings()
    assert settings.segment.dictionary == tmp_path / "words.txt"
    assert Request(str(gated.root)).settings().segment.dictionary is None


@pytest.mark.parametrize("is_refresh", [False, True])
def test_a_schedule_with_no_data_builds_no_sample_and_says_why(workspace, is_refresh):
    driver = Driver(Request(str(workspace.root), refresh=is_refresh, starter="schedule"))
    assert list(driver.go()) == ["crawl"]
    assert "no crawl targets" in status(workspace)["run"]["summary"]


def test_a_cached_run_loads_none_of_the_slow_libraries(copied):
    script = f"import sys, toy; toy.build({str(copied.root)!r}); print(*sys.modules)"
    paths = os.pathsep.join(sys.path)
    loaded = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": paths}, text=True
    )
    assert not {"faiss", "gensim", "jieba", "joblib", "pandas", "torch"} & set(loaded.split())
