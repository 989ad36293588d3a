"""What a run repeats of earlier ones."""

from pathlib import Path

import pytest
from operating import PAIRS, gated, refresh, rerun
from toy import write_tsv

from huiying.pipeline.runtime import choices, driver
from huiying.pipeline.runtime.request import Request
from huiying.storage.files import read_json, write_json
from huiying.storage.releases import live_id
from huiying.storage.status import status

__all__ = ["gated"]


def blocked(workspace, *overrides, **options):
    """The words in force after a run has accepted its corpus."""
    request = Request(str(workspace.root), overrides=overrides, **options)
    request.remember(request.checked())
    return read_json(workspace.block_list)


@pytest.mark.parametrize("stop", [KeyboardInterrupt, RuntimeError])
def test_an_unfinished_run_changes_nothing_for_schedules_and_can_be_resumed(
    gated, tmp_path, monkeypatch, stop
):
    def stopped(*_):
        raise stop

    before, wrong = live_id(gated), write_tsv(tmp_path / "wrong.tsv", PAIRS[:100])
    with monkeypatch.context() as patch, pytest.raises(stop):
        patch.setattr("huiying.pipeline.training.word2vec.write_vectors", stopped)
        rerun(gated, wrong, overrides=["chat.k=2"])
    assert status(gated)["run"]["state"] == ("failed" if stop is RuntimeError else "cancelled")
    assert Request(str(gated.root)).checked().sources.corpus == (str(wrong),)
    assert refresh(gated, starter="schedule")["promote"].outcome == "Unchanged"
    weekly = driver.Driver(Request(str(gated.root), starter="schedule")).go()
    assert weekly["promote"].outcome == "Unchanged" and live_id(gated) == before


def test_a_first_run_that_never_went_live_gives_schedules_nothing(workspace, tmp_path):
    rerun(workspace, write_tsv(tmp_path / "wrong.tsv", PAIRS[:100]), until="split")
    assert "Nothing went live" in status(workspace)["run"]["summary"]
    assert list(driver.Driver(Request(str(workspace.root), starter="schedule")).go()) == ["crawl"]


def test_a_schedules_own_settings_pass_to_no_other(gated):
    refresh(gated, starter="schedule", overrides=("crawl.hot_pages=3",))
    assert Request(str(gated.root), starter="schedule").settings().crawl.hot_pages != 3
    refresh(gated, overrides=("crawl.hot_pages=3",))
    assert Request(str(gated.root), starter="schedule").settings().crawl.hot_pages == 3


def test_block_words_last_until_a_set_by_hand_replaces_them(workspace):
    assert blocked(workspace, " Chat.Block_Words = 香菜") == ["香菜"]
    assert blocked(workspace) == blocked(workspace, "chat.k=3", preset="paper") == ["香菜"]
    assert blocked(workspace, "chat.block_words=葱", starter="schedule") == ["葱", "香菜"]
    assert blocked(workspace, "chat.block_words=蒜") == blocked(workspace) == ["蒜"]
    assert blocked(workspace, "chat.block_words=[]") == blocked(workspace) == []


def test_the_settings_file_adds_its_block_words_and_takes_them_back(workspace, monkeypatch):
    blocked(workspace, "chat.block_words=香菜")
    (file := Path("huiying.toml").absolute()).write_text('chat.block_words = ["葱"]', "utf-8")
    assert blocked(workspace) == ["葱", "香菜"]
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(workspace.root)
        assert blocked(workspace) == ["葱", "香菜"]
    file.write_text("")
    assert blocked(workspace) == ["香菜"]


def test_a_saved_choice_of_a_setting_that_is_gone_stops_no_run(workspace):
    workspace.create()
    write_json(workspace.choices, ["chat.no_longer=1", "chat.k=2"])
    assert Request(str(workspace.root), starter="deployment").settings().chat.k == 2


def test_a_plain_run_keeps_the_owners_triage(workspace):
    choices.save(workspace, ["triage.crisis_reply=请拨打1995", "chat.k=3"])
    settings = Request(str(workspace.root)).settings()
    assert (settings.triage.crisis_reply, settings.chat.k) == ("请拨打1995", 5)
