"""The `changes` stage of a refresh: say which curated answers changed, and leave a report.

A refresh keeps the networks, so its report repeats the scores of the release that it started from.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...settings.llm import local_system
from ...storage.files import read_json, write_json
from ...storage.released_pairs import pair_files, read_sheet
from ...storage.releases import Release, report_path
from ...storage.workspace import Workspace
from ..evaluation.evaluate import put_beside_release
from ..runtime.recipe import Recipe
from ..runtime.request import RequestedRun
from ..runtime.run import Result

Row = dict[str, str]
KINDS = ("added", "changed", "removed")
CHANGES = "changes.json"
SHOWN = 10  # rows of each kind, in the terminal
SHOWN_CHARACTERS = 60


def changes(run: RequestedRun, release: Result) -> Result:
    live, candidate = run.kept(), Release.open(release.output.path)
    path = report_path(run.workspace, candidate.id)
    if candidate.id == live.id and path.exists():  # it still says what that release changed
        return Result(summary=summary(dict.fromkeys(KINDS, ()), path))
    scores, page = earlier_report(run.workspace, candidate, live)

    def work(folder: Path) -> None:
        from ..evaluation.report import write_pages

        about = candidate.description
        rows = compared(curated_answers(live), curated_answers(candidate))
        scored = scores.get("changes", {}).get("scored", scores.get("release"))
        own = {
            "release": candidate.id,
            "preset": about.preset,
            "system": local_system(about.chat["system"]),
        }
        write_json(folder / CHANGES, rows)
        changed = {"since": live.id, "scored": scored, **rows}
        write_pages(own | scores | {"release": candidate.id, "changes": changed}, folder, page)

    inputs = [live.id, candidate.id, scores]
    output = run.cached(Recipe("changes", inputs, modules=[__name__]), work)
    if not run.dry:
        put_beside_release(run.workspace, candidate.id, output)
    return Result.of(output, summary=summary(output.json(CHANGES), path))


def earlier_report(
    workspace: Workspace, candidate: Release, live: Release
) -> tuple[dict[str, Any], str]:
    """The findings and the page of the candidate's own report, or else the live release's."""
    for release in (candidate, live):
        with suppress(FileNotFoundError, ValueError):
            found, page = (report_path(workspace, release.id, kind) for kind in ("json", "html"))
            if "table" in (scores := read_json(found)):
                return scores, page.read_text("utf-8") if page.exists() else ""
    return {}, ""


def curated_answers(release: Release) -> dict[str, list[str]]:
    """Each curated question's answers, in the order of the sheet."""
    answers = defaultdict(list)
    for question, answer in zip(*read_sheet(pair_files(release.files)), strict=True):
        answers[question].append(answer)
    return answers


def compared(before: dict[str, list[str]], after: dict[str, list[str]]) -> dict[str, list[Row]]:
    """The rows of each kind. A question that has lost one answer and gained another has changed."""
    found: dict[str, list[Row]] = {kind: [] for kind in KINDS}
    for question in after | before:
        was, now = before.get(question, []), after.get(question, [])
        old = [answer for answer in dict.fromkeys(was) if answer not in now]
        new = [answer for answer in dict.fromkeys(now) if answer not in was]
        found["changed"] += [
            {"question": question, "before": lost, "answer": gained}
            for lost, gained in zip(old, new, strict=False)
        ]
        found["added"] += [{"question": question, "answer": one} for one in new[len(old) :]]
        found["removed"] += [{"question": question, "answer": one} for one in old[len(new) :]]
    return found


def summary(found: dict[str, Sequence[Row]], report: Path) -> str:
    counts = ", ".join(f"{len(found[kind]):,} {kind}" for kind in KINDS)
    lines = [f"Curated answers: {counts}."]
    for kind in KINDS:
        for row in found[kind][:SHOWN]:
            answers = " → ".join(brief(row[key]) for key in ("before", "answer") if key in row)
            lines.append(f"  {kind:<7}  {brief(row['question'])}  {answers}")
        if len(found[kind]) > SHOWN:
            lines.append(f"  and {len(found[kind]) - SHOWN:,} more {kind}")
    return "\n".join([*lines, f"Report: {report}"])


def brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= SHOWN_CHARACTERS else f"{line[:SHOWN_CHARACTERS]}…"
