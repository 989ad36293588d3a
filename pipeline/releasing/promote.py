"""The `promote` stage: point `live` at the new release, unless that would be for the worse."""

from dataclasses import dataclass, replace
from typing import Literal

from ...settings.llm import local_system
from ...storage.errors import DamagedError
from ...storage.forgotten import Forgotten
from ...storage.origins import Origin
from ...storage.releases import Pointer, Release
from ...storage.workspace import Sources
from ..runtime.request import RequestedRun
from ..runtime.run import NotBuiltError, Result
from .checks import configured_checks, judge
from .gate import Decision, Intent, decide


@dataclass(frozen=True)
class Verdict(Result):
    """The stage's result, which says what became of the candidate."""

    outcome: Literal["Promoted", "Unchanged", "Rejected"] = "Promoted"


def promote(
    run: RequestedRun,
    release: Result,
    evaluate: Result | None = None,
    changes: Result | None = None,
) -> Verdict:
    """Put the release live if it passes the gate. The stage before has written its report."""
    workspace = run.workspace
    candidate, pointer = Release.open(release.output.path), Pointer.read(workspace)
    if pointer.live == candidate.id:
        return Verdict(summary=f"{candidate.id} is already live", outcome="Unchanged")
    if run.dry:
        raise NotBuiltError
    candidate.verified()
    live = run.base.id if run.base else pointer.live
    if candidate.content in pointer.withdrawn:
        gate = Decision(["it was rolled back"])
    else:
        gate = pass_gate(run, live, candidate)
    faults = gate.faults
    with workspace.switching():
        pointer = Pointer.read(workspace)
        if pointer.live != live:
            faults = ["the live release was changed by hand during this run"]
        if not faults:
            pointer.moved_to(candidate.id).write(workspace)
    lines = [f"{candidate.id} is live.", *gate.notes]
    if faults:
        lines[0] = f"{candidate.id} does not go live: {'; '.join(faults)}."
        lines.append(f"{pointer.live} stays live. To overrule this: huiying promote {candidate.id}")
    return Verdict(
        candidate.path,
        summary="\n".join(lines),
        outputs=gate.outputs,
        tables=gate.tables,
        outcome="Rejected" if faults else "Promoted",
    )


def pass_gate(run: RequestedRun, live_id: str | None, candidate: Release) -> Decision:
    """Compare the candidate with the live release, if there is one, and run the owner's checks."""
    live, gate = None, Decision([])
    try:
        live = Release.open(run.workspace.releases / live_id).verified() if live_id else None
    except DamagedError:
        gate = Decision([], [f"Not compared with {live_id}, which is damaged."])
    if live:
        gate = decide(run, live, candidate, intent_of(run, live, candidate))
    checks = configured_checks(run.settings.operations.checks, Forgotten.read(run.workspace))
    faults, notes = judge(checks, live, candidate)
    return replace(gate, faults=[*gate.faults, *faults], notes=[*gate.notes, *notes])


def intent_of(run: RequestedRun, live: Release, candidate: Release) -> Intent:
    if not run.by_hand:
        return Intent()
    origin, chosen = (Origin.read(run.workspace, one.id) for one in (live, candidate))
    old, new = live.description, candidate.description
    method = ""
    # A corpus that shrinks to `demo` is nobody's choice.
    if chosen and old.preset != new.preset == chosen.preset:
        method = "preset"
    elif local_system(old.chat["system"]) != local_system(new.chat["system"]):
        method = "system"
    named = origin.sources if origin else Sources()
    return Intent(
        by_hand=True,
        method=method,
        corpus=set(named.corpus) != set(run.sources.corpus),
        curated=set(named.curated) != set(run.sources.curated),
    )
