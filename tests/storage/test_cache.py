import errno
import shutil
from collections import namedtuple

import pytest
from hypothesis import given
from hypothesis import strategies as st
from operating import flip_a_byte

from huiying.storage import cache
from huiying.storage.errors import DamagedError, UserError
from huiying.storage.files import atomic


def writing(files):
    def work(folder):
        for name, data in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(data)

    return work


def failing(folder):
    (folder / "half").write_text("done")
    raise RuntimeError("killed")


@given(st.dictionaries(st.sampled_from(["a", "b.json", "in/c"]), st.binary(max_size=50)))
def test_a_rebuilt_folder_holds_exactly_the_last_work(tmp_path_factory, files):
    folder = tmp_path_factory.getbasetemp() / "rebuilt"
    built = cache.build(folder, writing(files))
    found = cache.find(folder)
    assert (built.cached, found.cached) == (False, True)
    assert {name: found.file(name).checked().read_bytes() for name in found.digests} == files
    assert sum(path.is_file() for path in folder.rglob("*")) == len(files) + 1


@pytest.mark.parametrize("resumable", [False, True])
def test_failed_work_is_never_found_and_is_kept_only_to_be_resumed(tmp_path, resumable):
    with pytest.raises(RuntimeError):
        cache.build(tmp_path / "key", failing, resumable)
    assert cache.find(tmp_path / "key") is None
    assert ("half" in cache.build(tmp_path / "key", writing({}), resumable).digests) == resumable


@pytest.mark.parametrize("name, left", [("a", b"12"), ("manifest.json", b'{"crea')])
def test_a_truncated_file_is_a_miss(tmp_path, name, left):
    cache.build(tmp_path / "key", writing({"a": b"12345"}))
    (tmp_path / "key" / name).write_bytes(left)
    assert cache.find(tmp_path / "key") is None


def test_damage_of_the_same_size_is_noticed_on_reading_and_leaves_the_cache(tmp_path):
    output = cache.build(tmp_path / "key", writing({"a": b"12345"}))
    flip_a_byte(output.path / "a")
    with pytest.raises(DamagedError):
        output.file("a").checked()
    assert cache.find(output.path) is None


def test_the_same_content_is_mended_without_the_folder_going_away(tmp_path):
    first = cache.build(tmp_path / "key", writing({"a": b"12345"}))
    inode = first.path.stat().st_ino
    flip_a_byte(first.path / "a")
    second = cache.build(first.path, writing({"a": b"12345"}))
    assert (second.path.stat().st_ino, second.created) == (inode, first.created)
    assert second.file("a").checked().read_bytes() == b"12345"


def test_any_failure_on_a_full_disk_is_reported_as_that(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(0))
    with pytest.raises(OSError) as caught:
        cache.build(tmp_path / "key", failing)
    assert caught.value.errno == errno.ENOSPC


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(RuntimeError), atomic(tmp_path / "file") as scratch:
        scratch.write_text("new")
        raise RuntimeError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_second_writer_is_told_who_holds_the_workspace_or_waits(workspace):
    first = workspace.writing("a crawl")
    first.__enter__()
    with pytest.raises(UserError, match=r"in use by a crawl \(process \d+\)"):
        workspace.writing("a run").__enter__()
    with workspace.writing("a run", waiting=lambda holder: first.__exit__(None, None, None)):
        assert workspace.writer().startswith("a run")
    assert not workspace.has_writer()
