"""`huiying forget`, each time followed by a search of every byte of the workspace."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from forgetting import forget, huiying, snapshot, traces_of
from operating import PAIRS, SECRET, flip_a_byte, gated, refresh, set_corpus
from serving import serving, wait_until
from toy import write_tsv

from huiying.app.commands.forget import consequences
from huiying.chat import Bot
from huiying.chat.networks import Generator
from huiying.pipeline.releasing.forget import Plan
from huiying.pipeline.releasing.rebuild import SHEET_VECTORS
from huiying.pipeline.releasing.release import assemble
from huiying.pipeline.runtime.run import Run
from huiying.settings import load_settings
from huiying.storage.cache import File
from huiying.storage.errors import UserError
from huiying.storage.files import file_digest, read_json
from huiying.storage.forgotten import Forgotten
from huiying.storage.releases import Pointer, live_id, open_release, release_ids, set_live
from huiying.storage.workspace import Workspace

__all__ = ["gated"]

NAME = "端木蕻良"  # in `SECRET`
PHONE, ADDRESS = ("怎么联系你们", "请打139-1234-5678"), ("你们店在哪里", "在枫林路3-201")
FROZEN = Path(__file__).parents[2] / "fixtures" / "format-1"


def with_answers(workspace, *rows, overrides=()):
    sheet = write_tsv(workspace.root.parent / "answers.tsv", [("几点开门", "九点开门"), *rows])
    refresh(workspace, curated=(str(sheet),), overrides=overrides)


def everything_said(bot, query):
    return str([bot.reply(query, system=system).as_json() for system in bot.systems])


def test_numbers_go_however_they_are_punctuated_and_a_held_bot_stops_saying_them(gated):
    first = live_id(gated)
    with_answers(gated, PHONE, ADDRESS)
    held, unused = Bot.load(gated.root), Bot.load(gated.root)
    assert [held.reply(question).text for question, _ in (PHONE, ADDRESS)] == [PHONE[1], ADDRESS[1]]
    with serving(Workspace.at(open_release(gated).path)) as pinned:
        forget(gated, "--yes", "--text", "13912345678", "--text", "枫林路3—201")
        for question, part in ((PHONE[0], "1234-"), (ADDRESS[0], "枫林路")):
            answer = pinned.post("/reply", json={"query": question})
            assert answer.is_success and part not in answer.text
            for bot in (held, unused, Bot.load(gated.root)):
                assert part not in everything_said(bot, question)
    assert held.reply("几点开门").text == unused.reply("几点开门").text == "九点开门"
    assert traces_of("13912345678", gated.root) == traces_of("枫林路3-201", gated.root) == []
    assert Pointer.read(gated).earlier == [first]  # which never held them
    assert list(gated.stages.glob("generator/*/model.safetensors"))  # nor did its training
    refresh(gated)
    assert traces_of("13912345678", gated.root) == traces_of("枫林路3-201", gated.root) == []


def test_a_name_leaves_the_dictionary_and_every_saved_setting_for_good(gated, monkeypatch):
    Path("words.txt").write_text(f"梧桐巷\n{NAME} 100 nr\n", "gb18030")
    chosen = (
        "segment.dictionary=words.txt",
        f"chat.block_words=山顶,{NAME}",
        f"chat.fallback=请找{NAME}",
        f"triage.declined_examples=你怎么看{NAME},你怎么看股市",
    )
    refresh(gated, overrides=chosen)
    Path("words.txt").write_text(f"梧桐巷\n{NAME} 100 nr\n", "utf-8")
    refresh(gated, overrides=chosen)
    found = {path.name.split(".", 1)[-1] for path in traces_of(NAME, gated.root)}
    assert {"txt", "json", "origin.json", "parquet", "arrow"} <= found
    forget(gated, "--yes", "--text", NAME)
    assert traces_of(NAME, gated.root) == []
    release = open_release(gated)
    assert (release.path / "dictionary.txt").read_text("utf-8").split() == ["梧桐巷"]
    assert release.description.chat["block_words"] == read_json(gated.block_list) == ["山顶"]
    refresh(gated)
    assert traces_of(NAME, gated.root) == []
    assert open_release(gated).description.chat["block_words"] == ["山顶"]
    monkeypatch.setattr(Generator, "generate", lambda _, texts, __: [[f"问{NAME}"]] * len(texts))
    elsewhere = shutil.copytree(open_release(gated).path, "copy")
    assert NAME not in everything_said(Bot.load(elsewhere), "你好")


def test_a_blocked_word_that_no_pair_holds_goes_and_the_trained_networks_stay(gated):
    refresh(gated, overrides=("chat.block_words=欧阳锋",))
    before = open_release(gated).files["pairs.parquet"].digest
    forget(gated, "--yes", "--text", "歐陽鋒")
    assert traces_of("欧阳锋", gated.root) == []
    assert open_release(gated).files["pairs.parquet"].digest == before
    assert list(gated.stages.glob("generator/*/model.safetensors"))


def test_with_no_match_nothing_is_deleted_and_the_text_is_kept_out(gated):
    with_answers(gated)
    before = snapshot(gated.root)
    assert "Nothing matched" in forget(gated, "--yes", "--text", "枫林路3-201").stdout
    after = snapshot(gated.root)
    assert after.pop("forgotten.json") and after == before
    with_answers(gated, ADDRESS, ("有停车位吗", "门口就有"))
    assert Bot.load(gated.root).reply("有停车位吗").text == "门口就有"
    assert traces_of("枫林路", gated.root) == []


def test_text_that_only_an_old_release_holds_takes_only_that_release(gated):
    set_corpus(gated, PAIRS[:-1])
    first = live_id(gated)
    with_answers(gated)
    forget(gated, "--yes", "--text", NAME)
    assert traces_of(NAME, gated.root) == [] and first not in release_ids(gated)
    with pytest.raises(UserError, match="no earlier"):
        huiying("rollback", gated.root)


def test_a_forget_that_is_killed_at_its_start_is_obeyed_shown_and_finished(gated):
    with_answers(gated, PHONE)
    command = [sys.executable, "-c", "from huiying.app.cli import main; main()", "forget", "--yes"]
    with serving(gated) as server:
        process = subprocess.Popen([*command, "--text", "13912345678", "--workspace", gated.root])
        try:
            wait_until(gated.forgotten.exists)
        finally:
            process.kill()
            process.wait()
        assert traces_of("13912345678", gated.releases)
        answer = server.post("/reply", json={"query": PHONE[0]})
        assert answer.is_success and "1234-" not in answer.text
        assert server.get("/health").json()["status"] == "forgetting"
        assert "`huiying forget` has not finished" in huiying("status", gated.root).output
        for refused in (["rollback"], ["promote", release_ids(gated)[0]]):
            with pytest.raises(UserError, match="has not finished"):
                huiying(refused[0], gated.root, *refused[1:])
        assert "Forgotten" in forget(gated, answer="").stdout
        wait_until(lambda: server.get("/health").json()["release"] == live_id(gated))
        assert server.get("/health").json()["status"] == "ok"
    assert traces_of("13912345678", gated.root) == []


def test_the_users_files_stay_and_a_copy_that_holds_the_text_is_named(gated):
    copy = shutil.copytree(open_release(gated).path, gated.releases / "backup")
    notes = [open_release(gated).path / "notes.txt", gated.stages / "plan.txt"]
    for path in notes:
        path.write_text("mine")
    assert f"{copy} is your own copy" in forget(gated, "--yes", "--text", NAME).stderr
    assert all(path.exists() for path in notes)
    assert all(path.is_relative_to(copy) for path in traces_of(NAME, gated.root))
    assert SECRET[1] not in everything_said(Bot.load(gated.root, "backup"), SECRET[0])


def test_without_the_pointer_no_release_is_lost(gated):
    gated.pointer.unlink()
    forget(gated, "--yes", "--text", NAME)
    (rebuilt,) = release_ids(gated)
    assert Bot.load(gated.root, rebuilt).reply(PAIRS[0][0]).text == PAIRS[0][1]
    assert traces_of(NAME, gated.root) == []


def test_a_damaged_release_does_not_keep_forget_from_finishing(gated):
    flip_a_byte(open_release(gated).path / "generator/model.safetensors")
    assert "No release is live" in forget(gated, "--yes", "--text", NAME).stdout
    assert traces_of(NAME, gated.root) == [] and not Forgotten.read(gated).pending


def test_a_workspace_of_format_1_forgets_and_keeps_its_old_hashes(tmp_path):
    frozen = Workspace.at(shutil.copytree(FROZEN, tmp_path / "old"))
    words = ["歪杯子", "香菜"]
    forget(frozen, "--yes", "--text", words[0], "--text", words[1])
    assert [traces_of(word, frozen.root) for word in words] == [[], []]
    bot = Bot.load(frozen.root)
    assert bot.reply("薄荷长得真快").text == "摘几片泡水喝吧"
    assert bot.assets.forgotten.holds("我的储物柜在青石巷九号")


def test_other_files_of_a_release_stay_but_the_sheets_vectors_go_with_a_curated_row(tmp_path):
    frozen = Workspace.at(shutil.copytree(FROZEN, tmp_path / "old"))
    old, others = open_release(frozen), {"encoder/vocabulary.json", SHEET_VECTORS}
    (public := tmp_path / "public").write_text('["薄荷", "营业时间"]', "utf-8")
    files = {name: file for name, file in old.files.items() if name != "release.json"}
    files |= dict.fromkeys(others, File(public, file_digest(public)))
    set_live(frozen, assemble(Run(frozen, load_settings()), files, old.description).summary)
    forget(frozen, "--yes", "--text", "薄荷")
    assert others <= set(open_release(frozen).files)
    forget(frozen, "--yes", "--text", "营业时间")
    release = open_release(frozen)
    assert SHEET_VECTORS not in release.files
    assert traces_of("营业时间", frozen.root) == [release.path / "encoder/vocabulary.json"]


def test_a_mistake_in_the_settings_stops_forget_before_it_begins(workspace):
    workspace.create()
    Path("huiying.toml").write_text("[chat]\ncurated_closeness = 0.5\n")
    with pytest.raises(UserError, match="is gone"):
        forget(workspace, "--yes", "--text", NAME)
    assert not workspace.forgotten.exists()


def test_no_successor_is_promised_for_a_damaged_live_release(workspace):
    set_live(workspace, "a" * 16)
    said = consequences(workspace, Plan(Forgotten(), {}, {"a" * 16: None}, {}, [], 0))
    assert "is deleted" in said and "replaced" not in said
