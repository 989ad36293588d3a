"""`huiying run` as `make run` calls it: on the sample, with a temporary Prefect server."""

import sqlite3
import subprocess
from contextlib import closing

from crawling import HUIYING
from operating import files_holding
from toy import TINY

from huiying.app.commands.run import SAMPLE_QUERIES
from huiying.chat import Bot
from huiying.storage.releases import live_id
from huiying.storage.status import status


def test_the_sample_becomes_a_live_bot_and_prefect_learns_none_of_its_text(workspace):
    options = [f"--set={setting}" for setting in (*TINY, "chat.block_words=zhangsanfeng")]
    done = subprocess.run([*HUIYING, "run", *options], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    replies = Bot.load().reply_many(SAMPLE_QUERIES)
    assert [reply.source for reply in replies[:3]] == ["curated", "suggestion", "fallback"]
    assert replies[-1].source == "retrieved"
    assert f"> {replies[-1].query}\n  {replies[-1].text}" in done.stdout
    assert f"Release {live_id(workspace)} is live" in done.stdout
    assert done.stderr.count("Using the ") == 1
    with closing(sqlite3.connect(workspace.prefect / "prefect.db")) as database:
        assert database.execute("SELECT state_name FROM flow_run").fetchall() == [("Completed",)]
        ((summary,),) = database.execute("SELECT data FROM artifact")
    assert "| too_long | 3 |" in summary
    clean = next(stage for stage in status(workspace)["stages"] if stage["name"] == "clean")
    example = clean["tables"]["funnel"][0]["examples"].partition(" → ")[0]
    for text in ("zhangsanfeng", example):
        assert files_holding(workspace.root, text)
        assert not files_holding(workspace.prefect, text)
