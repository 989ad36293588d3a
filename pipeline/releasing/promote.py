"""The `promote` stage: point `live` at the new release, unless that would be for the worse."""

from dataclasses import dataclass
from typing import Literal

from ...storage.errors import DamagedError
from ...storage.files import read_json_or
from ...storage.releases import Pointer, Release, origin_path
from ..runtime.request import RequestedRun
from ..runtime.run import NotBuiltError, Result
from .gate import Comparison, compare


@dataclass(frozen=True)
class Verdict(Result):
    outcome: Literal["Promoted", "Unchanged", "Rejected"] = "Promoted"


def promote(run: RequestedRun, release: Result, evaluate: Result | None = None) -> Verdict:
    workspace = run.workspace
    candidate, pointer = Release.open(release.output.path), Pointer.read(workspace)
    if pointer.live == candidate.id:
        return Verdict(summary=f"{candidate.id} is already live", outcome="Unchanged")
    if run.dry:
        raise NotBuiltError
    candidate.verified()
    live = run.base.id if run.base else pointer.live
    if candidate.content in pointer.withdrawn:
        gate = Comparison(["it was rolled back"], "")
    else:
        gate = judged(run, live, candidate)
    faults = gate.faults
    with workspace.switching():
        pointer = Pointer.read(workspace)
        if pointer.live != live:
            faults = ["the live release was changed by hand during this run"]
        if not faults:
            pointer.moved_to(candidate.id).write(workspace)
    summary = f"{candidate.id} is live. {gate.note}"
    if faults:
        summary = (
            f"{candidate.id} does not go live: {'; '.join(faults)}. {gate.note}\n"
            f"{pointer.live} stays live. To overrule this: huiying promote {candidate.id}"
        )
    return Verdict(
        candidate.path,
        summary=summary.strip(),
        outputs=gate.outputs,
        tables=gate.tables,
        pages={"verdict": summary.replace("\n", "\n\n")},
        outcome="Rejected" if faults else "Promoted",
    )


def judged(run: RequestedRun, live_id: str | None, candidate: Release) -> Comparison:
    if live_id is None:
        return Comparison([], "")
    old, new = (read_json_or(origin_path(run.workspace, i), {}) for i in (live_id, candidate.id))
    chosen = ("preset", "corpus", "training corpus")
    changed = [name for name in chosen if name in old and name in new and old[name] != new[name]]
    if run.by_hand and changed:
        note = f"Not compared with {live_id}: another {changed[0]} was chosen by hand."
        return Comparison([], note)
    try:
        live = Release.open(run.workspace.releases / live_id).verified()
    except DamagedError:
        return Comparison([], f"Not compared with {live_id}, which is damaged.")
    return compare(run, live, candidate)
