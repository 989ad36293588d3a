"""`gc`, on releases that hold only a description and a little data."""

import shutil

import pytest
from forgetting import huiying, snapshot
from hypothesis import given
from hypothesis import strategies as st

from huiying.storage import cache, retention, written
from huiying.storage.errors import UserError
from huiying.storage.files import size_of, write_json
from huiying.storage.releases import Pointer, open_release, release_ids, report_path, set_live
from huiying.storage.switch import rollback
from huiying.storage.workspace import MARKER, Workspace

KEY = "0123456789abcdef"
OWN_FILES = [
    "releases/v1.0/app.zip",
    "releases/notes.txt",
    f"releases/{KEY}/manifest.json",
    f"releases/{KEY}.notes.txt",
    "releases/.draft.tmp",
    "stages/design/plan.txt",
    "stages/clean/mine/plan.txt",
    f"stages/mine/{KEY}/plan.txt",
    "stages/plan.txt",
    "crawl/spider.py",
    "prefect/flow.py",
    ".notes.tmp",
    "corpus.tsv",
]


def add(workspace, letters, live=True):
    """A release for each letter, whose id is that letter 16 times."""
    workspace.create()
    for letter in letters:

        def work(folder, letter=letter):
            write_json(folder / "release.json", {"format": 1})
            (folder / "pairs").write_text(letter * 9)

        cache.build(workspace.releases / (letter * 16), work)
        report_path(workspace, letter * 16).write_text(letter)
        if live:
            set_live(workspace, letter * 16)


def left(workspace):
    return "".join(name[0] for name in release_ids(workspace))


def put(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("[]")


def test_live_previous_and_open_releases_stay(workspace):
    add(workspace, "abcde")
    add(workspace, "f", live=False)
    files = open_release(workspace, "a" * 16).files  # all that a bot keeps
    planned = retention.collect(workspace, 2, dry=True)
    assert left(workspace) == "abcdef"
    assert retention.collect(workspace, 2) == planned
    assert left(workspace) == "ade"
    assert sorted(path.name[0] for path in workspace.releases.glob("*.html")) == [*"ade"]
    del files
    retention.collect(workspace, 2)
    assert left(workspace) == "de"
    assert rollback(workspace) == "d" * 16


def test_collected_data_the_last_runs_outputs_and_a_checkpoint_stay(workspace):
    old, whole, unfinished = (
        cache.build(workspace.stages / "clean" / (letter * 16), lambda _: None).path
        for letter in "abc"
    )
    training = workspace.stages / "generator" / f"{KEY}.partial"
    put(training, ["checkpoint-1.pt"])
    put(workspace.crawl, ["pairs/1.parquet"])
    retention.note_used(workspace, "run", [old], whole=True)
    retention.note_used(workspace, "run", [whole], whole=True)
    retention.note_used(workspace, "run", [unfinished], whole=False)
    assert list(retention.collect(workspace, 2)) == [old]
    assert set(retention.collect(workspace, 2, whole_cache=True)) == {whole, unfinished, training}
    assert workspace.crawled_shards() and not list(workspace.stages.glob("*/*"))


@pytest.mark.parametrize("name", OWN_FILES)
def test_a_folder_that_holds_other_things_is_never_adopted(tmp_path, name):
    put(folder := tmp_path / "mine", [name])
    for command in (["gc", "--all"], ["forget", "--yes", "--text", "张三"], ["rollback"]):
        with pytest.raises(UserError):
            huiying(command[0], folder, *command[1:])
    with (
        pytest.raises(UserError, match="holds other things"),
        Workspace.at(folder).writing("a run"),
    ):
        pass
    assert list(snapshot(folder)) == [name]


def test_an_empty_folder_and_a_workspace_that_lost_its_marker_are_adopted(workspace):
    put(workspace.root, [".DS_Store", "lost+found/1"])
    add(workspace, "ab")
    (workspace.root / MARKER).unlink()
    huiying("gc", workspace.root)
    assert (workspace.root / MARKER).read_text() == "2"


def test_in_a_folder_that_format_1_adopted_the_users_files_stay(workspace):
    put(workspace.root, OWN_FILES)
    (workspace.root / MARKER).write_text("1")
    add(workspace, "abcde")
    shutil.copytree(workspace.releases / ("a" * 16), workspace.releases / "backup")
    mine = [*OWN_FILES, f"releases/{'a' * 16}/notes.txt", "releases/backup/pairs"]
    put(workspace.root, mine[-2:-1])
    assert "releases: 2" in huiying("gc", workspace.root, "--all").stdout
    assert "Nothing to remove" in huiying("gc", workspace.root, "--all").stdout
    assert set(mine) <= set(snapshot(workspace.root))
    assert not (workspace.releases / ("a" * 16) / "pairs").exists()


def test_a_file_that_releases_share_is_counted_once_and_freed_with_the_last(workspace):
    model = workspace.root.with_name("model")
    model.write_bytes(bytes(10**6))
    add(workspace, "ab")
    for letter in "cd":
        cache.build(workspace.releases / (letter * 16), lambda f: (f / "model").hardlink_to(model))
    assert size_of(workspace.releases) // 10**6 == 1
    assert sum(retention.collect(workspace, 2, dry=True).values()) // 10**6 == 0
    model.unlink()
    assert sum(retention.collect(workspace, 2).values()) // 10**6 == 1


NAMES = st.sets(st.sampled_from(["a", "b.json", "in/c", "in/d", "deep/er/e"]))


@given(NAMES.filter(bool), NAMES, st.booleans())
def test_removal_leaves_exactly_what_someone_added(tmp_path_factory, ours, theirs, damaged):
    folder = tmp_path_factory.mktemp("removal") / "stages" / "clean" / KEY
    cache.build(folder, lambda partial: put(partial, ours))
    put(folder, theirs - ours)
    if damaged:
        cache.void(folder / cache.MANIFEST)
    for _ in range(2):
        for output in written.outputs_in(folder.parents[2]):
            written.remove(output)
    assert set(snapshot(folder)) - {cache.VOID} == theirs - ours
    assert folder.exists() == bool(theirs - ours)


@pytest.mark.parametrize("options", [[], ["--all"]])
@pytest.mark.parametrize("damage", ['{"li', "[]"])
def test_a_lost_pointer_costs_no_release(workspace, options, damage):
    add(workspace, "abcd")
    workspace.pointer.write_text(damage)
    with pytest.raises(UserError, match="delete it and name the release to serve"):
        huiying("gc", workspace.root, *options)
    workspace.pointer.unlink()
    assert "all were kept" in huiying("gc", workspace.root, *options).stderr
    assert left(workspace) == "abcd"
    add(workspace, "e")  # as a run does
    huiying("gc", workspace.root, *options)
    assert left(workspace) == "abcde"
    add(workspace, "f1")
    huiying("gc", workspace.root, *options)
    assert left(workspace) == "ef1" and len(Pointer.read(workspace).earlier) == 2
    assert len(list(workspace.releases.iterdir())) == 6
