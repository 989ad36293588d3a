"""A bot that is already loaded, while the workspace forgets."""

import shutil
from dataclasses import replace

import pyarrow.parquet as pq
import pytest
from serving import serving, variant, wait_until
from toy import toy_pairs

from huiying.chat import Bot, forgetting
from huiying.chat.networks import Generator
from huiying.storage.forgotten import Forgotten
from huiying.storage.releases import live_id, open_release, report_path, set_live
from huiying.storage.workspace import Workspace

QUESTION, ANSWER = toy_pairs(1)[0]


def begin_forgetting(workspace, text=ANSWER):
    """All that a `forget` has done when it is killed at its start."""
    replace(Forgotten.read(workspace).with_phrase(text), pending=True).write(workspace)


def test_no_system_says_or_shows_it_once_the_hashes_are_saved(copied):
    bot = Bot.load(copied.root)
    assert bot.reply(QUESTION).text == ANSWER
    begin_forgetting(copied)
    for one in (bot, Bot.load(copied.root), bot.for_evaluation()):
        for system in one.systems:
            assert ANSWER not in str(one.reply(QUESTION, system=system).as_json())
    replies = pq.read_table(open_release(copied).path / "pairs.parquet")["response"].to_pylist()
    plain = ANSWER.replace("，", "")
    assert bot.scope.visible.rows.tolist() == [plain not in r.replace("，", "") for r in replies]


def test_a_post_is_hidden_even_after_the_release_has_been_deleted(copied):
    bot = Bot.load(copied.root)
    bot.reply(QUESTION)
    (row,) = bot.scope.visible.rows_asking(QUESTION)
    Forgotten().adding(posts=[bot.assets.corpus.value("thread_id", row)]).write(copied)
    shutil.rmtree(copied.releases)
    assert QUESTION not in [
        candidate.context
        for candidate in bot.reply(QUESTION).candidates
        if candidate.row is not None
    ]
    assert not bot.scope.visible.rows[row]


def test_neither_the_generator_nor_the_fallback_line_says_it(copied, monkeypatch):
    variant(copied, "own", fallback="请找端木蕻良", neutral_replies=["端木蕻良在"])
    bot = Bot.load(copied.root, "own")
    monkeypatch.setattr(Generator, "generate", lambda _, texts, __: [["问端木蕻良"]] * len(texts))
    assert bot.reply("你好", system="transformer").text == "问端木蕻良"
    begin_forgetting(copied, "端木蕻良")
    answer = bot.reply("你好", system="transformer")
    assert answer.source == "fallback" and "端木" not in answer.text


def test_the_live_release_answers_for_one_that_was_deleted_before_it_was_loaded(copied):
    first, bot = live_id(copied), Bot.load(copied.root)
    variant(copied, "second")
    set_live(copied, "second")
    begin_forgetting(copied)
    shutil.rmtree(copied.releases / first)
    answer = bot.reply(QUESTION)
    assert answer.release == "second" and ANSWER not in answer.text


def test_the_pairs_are_searched_once_and_never_if_known_to_be_clear(copied, monkeypatch):
    bot = Bot.load(copied.root)
    begin_forgetting(copied)
    bot.reply(QUESTION)
    monkeypatch.setattr(forgetting, "covered_rows", None)
    replace(Forgotten.read(copied), pending=False).write(copied)
    assert ANSWER not in bot.reply(QUESTION).text
    Forgotten(cleared=[bot.release]).with_phrase("端木蕻良").write(copied)
    assert Bot.load(copied.root).reply(QUESTION).text == ANSWER


@pytest.mark.parametrize("pinned", [False, True])
def test_a_server_obeys_at_once_and_shows_that_forget_is_unfinished(copied, pinned):
    report_path(copied, live_id(copied)).write_text(ANSWER, "utf-8")
    with serving(Workspace.at(open_release(copied).path) if pinned else copied) as server:
        assert server.post("/reply", json={"query": QUESTION}).json()["reply"] == ANSWER
        begin_forgetting(copied)
        answer = server.post("/reply", json={"query": QUESTION})
        assert answer.is_success and ANSWER not in answer.text
        assert server.get("/health").json()["status"] == "forgetting"
        assert ANSWER not in server.get("/report").text
        replace(Forgotten.read(copied), pending=False).write(copied)
        wait_until(lambda: server.get("/health").json()["status"] == "ok")
