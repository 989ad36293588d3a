"""The live pointer and retention, on releases that hold only a description and a little data."""

import pytest
from operating import flip_a_byte

from huiying.storage import cache
from huiying.storage.errors import DamagedError, UserError
from huiying.storage.files import read_json, write_json
from huiying.storage.releases import (
    Pointer,
    live_id,
    open_release,
    report_path,
    set_live,
)
from huiying.storage.switch import override, rollback


def add(workspace, names, version=1, live=True):
    for name in names:

        def work(folder, name=name):
            write_json(folder / "release.json", {"format": version})
            (folder / "pairs").write_text(name * 9)

        cache.build(workspace.releases / name, work)
        report_path(workspace, name).write_text(name)
        if live:
            set_live(workspace, name)


def test_rollback_goes_back_one_at_a_time_until_there_is_nothing(workspace):
    add(workspace, "abc")
    assert [rollback(workspace), rollback(workspace)] == ["b", "a"]
    with pytest.raises(UserError, match=r"no earlier live release.*huiying promote ID"):
        rollback(workspace)
    assert live_id(workspace) == "a"


def test_rollback_in_no_workspace_makes_none(workspace):
    with pytest.raises(UserError, match="no earlier"):
        rollback(workspace)
    assert not workspace.root.exists()


def test_a_damaged_release_is_never_switched_to(workspace):
    add(workspace, "abc")
    flip_a_byte(workspace.releases / "b" / "pairs")
    with pytest.raises(DamagedError):
        override(workspace, "b")
    assert rollback(workspace) == "a"


def test_going_back_by_hand_withdraws_and_promoting_restores(workspace):
    add(workspace, "ab")
    override(workspace, "a")
    assert Pointer.read(workspace).withdrawn == [open_release(workspace, "b").content]
    override(workspace, "b")
    assert Pointer.read(workspace) == Pointer("b", ["a"], [])


def test_a_rollback_does_not_wait_for_a_run(workspace):
    add(workspace, "ab")
    with workspace.writing("a run"):
        assert rollback(workspace) == "a"


def test_a_newer_format_is_refused_with_the_remedy(workspace):
    add(workspace, "a")
    add(workspace, "z", version=99, live=False)
    with pytest.raises(UserError, match=r"format version 99.*Upgrade"):
        override(workspace, "z")
    assert live_id(workspace) == "a"


def test_one_damaged_file_leaves_the_rest_of_a_release_readable(workspace):
    add(workspace, "a")
    flip_a_byte(workspace.releases / "a" / "pairs")
    with pytest.raises(DamagedError):
        open_release(workspace).files["pairs"].checked()
    assert read_json(open_release(workspace).files["release.json"].checked()) == {"format": 1}
