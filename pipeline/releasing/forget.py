"""`huiying forget`: remove someone's text from a workspace, and keep it from coming back.

`plan` finds what holds the text, and `carry_out` changes that and nothing else. The hashes are
saved first and stay `pending` to the end, so a second `forget` finishes one that was cut short.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...crawler import shards
from ...crawler.frontier import FILE as FRONTIER
from ...settings import load_settings
from ...settings.scrub import scrub_choices
from ...storage import written
from ...storage.errors import DamagedError
from ...storage.experiments import quoting_files
from ...storage.files import read_json_or, write_json
from ...storage.forgotten import Forgotten
from ...storage.missed import MissedLog
from ...storage.released_pairs import PAIRS
from ...storage.releases import Pointer, Release, live_id, origin_path, release_ids
from ...storage.retention import id_of, last_used
from ...storage.traces import Search
from ...storage.workspace import Workspace
from ..corpus.crawl import export
from ..runtime.run import Progress, Run
from .authorship import with_their_sentences
from .rebuild import Findings, findings_in, rebuild
from .to_forget import with_their_posts


@dataclass(frozen=True)
class Plan:
    """All that holds any of what is forgotten, this time or before."""

    forgotten: Forgotten
    shards: dict[Path, np.ndarray]  # crawled, each with the rows that go
    releases: dict[str, Findings | None]  # None for a damaged one, which cannot be rebuilt
    records: dict[Path, Any]  # saved settings, each as it will be
    doomed: list[Path]  # stage outputs, reports and replies, in the order of their deletion
    missed: int  # messages that `serve --keep-missed` has kept

    def __bool__(self) -> bool:
        return bool(self.shards or self.releases or self.records or self.doomed or self.missed)

    @property
    def crawled(self) -> int:
        return sum(int(rows.sum()) for rows in self.shards.values())

    def dooms_part_of(self, folder: Path) -> bool:
        return any(path.is_relative_to(folder) for path in self.doomed)

    def pairs_in(self, release_id: str | None) -> int:
        found = self.releases.get(release_id or "")
        return int(found.pairs.sum()) if found else 0


def plan(workspace: Workspace, forgotten: Forgotten) -> Plan:
    """Search the workspace. The caller is the one writer."""
    if (workspace.crawl / FRONTIER).exists():
        export(workspace)  # the pairs of a killed crawl
        forgotten = with_their_posts(forgotten, workspace)
    whole = verified_releases(workspace)
    forgotten = with_their_sentences(forgotten, workspace, whole.get(live_id(workspace) or ""))
    search = Search(forgotten)
    found = {name: findings_in(release, search) for name, release in whole.items()}
    releases: dict[str, Findings | None] = {name: each for name, each in found.items() if each}
    for folder in written.releases_in(workspace.root):
        if folder.name not in whole and search.in_folder(folder):
            releases[folder.name] = None
    reports = [p for p in written.release_records_in(workspace.root) if ".report." in p.name]
    quoting = [p for p in (*reports, workspace.last_run) if p.exists() and search.in_file(p)]
    was_learnt = any(each.was_learnt for each in found.values())
    crawled = crawled_rows(workspace, forgotten)
    by_id = bool((forgotten.posts or forgotten.authors) and (crawled or releases))
    quoting += quoting_files(workspace, search.in_file, unsearchable=by_id)
    return Plan(
        replace(forgotten, cleared=sorted(whole.keys() - releases.keys())),
        crawled,
        releases,
        scrubbed_records(workspace, forgotten),
        [*quoting, *tainted_outputs(workspace, search, was_learnt)],
        sum(miss.is_forgotten(forgotten) for miss in MissedLog(workspace).read()),
    )


def verified_releases(workspace: Workspace) -> dict[str, Release]:
    releases = {}
    for name in release_ids(workspace):
        with suppress(DamagedError):
            releases[name] = Release.open(workspace.releases / name).verified()
    return releases


def crawled_rows(workspace: Workspace, forgotten: Forgotten) -> dict[Path, np.ndarray]:
    """The shards that have rows which must go, with those rows."""
    covered = {
        path: np.fromiter(map(forgotten.covers, shards.read(path).to_pylist()), bool)
        for path in workspace.crawled_shards()
    }
    return {path: rows for path, rows in covered.items() if rows.any()}


def scrubbed_records(workspace: Workspace, forgotten: Forgotten) -> dict[Path, Any]:
    """The saved settings that hold the text, each without it."""
    words = read_json_or(workspace.block_list, [])
    records: dict[Path, Any] = {
        workspace.block_list: [word for word in words if not forgotten.quoted_in(word)],
        workspace.choices: scrub_choices(read_json_or(workspace.choices, []), forgotten),
    }
    for path in written.release_records_in(workspace.root):
        if path == origin_path(workspace, id_of(path)):
            origin = read_json_or(path, {})
            if "choices" in origin:
                records[path] = origin | {"choices": scrub_choices(origin["choices"], forgotten)}
    return {path: new for path, new in records.items() if new != read_json_or(path, new)}


def tainted_outputs(workspace: Workspace, search: Search, was_learnt: bool) -> list[Path]:
    """The stage outputs that hold the text, or may have been computed from it.

    Token ids, vectors and weights cannot be searched, but they all come from a split. Once the text
    has reached one, only the outputs of a recent run with a clean split are known to be free of it.
    """
    outputs = written.outputs_in(workspace.root)
    splits = [path for path in outputs if path.parent.name == "split" and not path.suffix]
    holding = {path for path in splits if search.in_folder(path, ".parquet")}
    trusted = set(outputs)
    if holding or was_learnt:
        # The split of a refresh has no pairs if it kept those of a release, which proves nothing.
        with_pairs = {path for path in splits if (path / PAIRS).exists()}
        runs = (run for run in last_used(workspace) if run & with_pairs and not run & holding)
        trusted = set().union(*runs)
    tainted = [path for path in outputs if path not in trusted or search.in_folder(path)]
    return sorted(tainted, key=holding.__contains__)  # a second attempt needs them as evidence


def carry_out(workspace: Workspace, plan: Plan, progress: Progress) -> None:
    """Make the planned changes. The caller is the one writer."""
    plan.forgotten.write(workspace)
    # Without its folder, a worker that has outlived its run gives up what it is writing.
    attempts = [path for path in written.outputs_in(workspace.root) if path.suffix == ".attempts"]
    if plan:
        workspace.last_run.unlink(missing_ok=True)  # it quotes rows in part, which no search finds
    for path in (*attempts, *written.scratch_in(workspace.root), *plan.doomed):
        written.remove(path)
    MissedLog(workspace).prune()  # whatever the plan says: a server may have added to it since
    for path, rows in plan.shards.items():
        if rows.all():
            path.unlink()
        else:
            shards.replace(path, shards.read(path).filter(~rows))
    if plan.releases:
        replace_releases(Run(workspace, load_settings(), progress=progress), plan)
    # Only now, or a new block list would have a server load again a release that is about to go.
    for path in filter(Path.exists, plan.records):
        write_json(path, plan.records[path])
    replace(plan.forgotten, pending=False).write(workspace)


def replace_releases(run: Run, plan: Plan) -> None:
    """Delete the releases that hold the text, once the live one has been rebuilt without it."""
    workspace, cached = run.workspace, set(written.outputs_in(run.workspace.root))
    with workspace.switching():  # from here on, rollback and promote see `pending` and refuse
        pointer, is_lost = Pointer.read(workspace), not workspace.pointer.exists()
    successors = {}
    for name, found in plan.releases.items():
        # Without the pointer, any of them may be the one that was serving.
        if found and (name == pointer.live or is_lost):
            successors[name] = new = rebuild(run, found, plan.forgotten)
            path = origin_path(workspace, name)
            if new and (origin := plan.records.get(path) or read_json_or(path, None)):
                write_json(origin_path(workspace, new), origin)
    with workspace.switching():
        if not is_lost:
            live = successors.get(pointer.live) if pointer.live in plan.releases else pointer.live
            earlier = [name for name in pointer.earlier if name not in plan.releases]
            replace(pointer, live=live, earlier=earlier).write(workspace)
        own = (*written.release_records_in(workspace.root), *written.releases_in(workspace.root))
        scaffolding = set(written.outputs_in(workspace.root)) - cached
        holding = [path for path in own if {path.name, id_of(path)} & plan.releases.keys()]
        for path in (*holding, *scaffolding):
            written.remove(path)
