"""`huiying forget`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ...storage.errors import UserError
from ...storage.releases import Release, live_id
from ...storage.workspace import Workspace
from ...storage.written import experiments_in
from .options import WorkspaceOption, existing

if TYPE_CHECKING:
    from ...pipeline.releasing.forget import Plan

NO_MATCH = "Nothing matched, so nothing was deleted. It will be kept out from now on."


def forget(
    text: Annotated[
        list[str] | None, typer.Option(help="Every pair that contains it goes. Repeatable.")
    ] = None,
    post: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A post's id or link. Repeatable.")
    ] = None,
    author: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A user's id or link. Repeatable.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Remove a text, a post or an author from the workspace, for good.

    With none of them, finish a `forget` that was cut short.
    """
    from ...pipeline.releasing.to_forget import to_forget
    from ...settings import load_settings
    from ...storage.forgotten import Forgotten

    place, is_new = existing(workspace), bool(text or post or author)
    before = Forgotten.read(place)
    if not (is_new or before or before.pending):
        raise UserError("Say what to forget, with --text, --post or --author.")
    load_settings()  # a mistake in them would stop the rebuild, with the work half done
    agreed = yes or (before.pending and not is_new)
    with place.writing("huiying forget"):
        forgotten = to_forget(place, text or (), post or (), author or ())
        if agreed:
            forgotten.write(place)  # every bot obeys from here on, whatever becomes of this process

        from ...pipeline.releasing.forget import carry_out, plan
        from ...pipeline.runtime.progress import Console

        found = plan(place, forgotten)
        print(consequences(place, found), file=sys.stderr)
        if not agreed:
            confirm()
        carry_out(place, found, Console().progress("forget"))

        from ...flows.server.erase import erase_from_prefect

        for note in erase_from_prefect(place, found.forgotten.quoted_in):
            print(note, file=sys.stderr)
    for folder in (place.releases / name for name in found.releases):
        if Release.exists(folder):
            print(f"{folder} is your own copy, and still holds it. Delete it.", file=sys.stderr)
    print(f"Forgotten. {what_is_live(place)}" if found or before.pending else NO_MATCH)


def consequences(workspace: Workspace, plan: "Plan") -> str:
    """What matches and what will become of it, for the user to agree to."""
    live = live_id(workspace)
    lines = [
        f"{plan.crawled:,} crawled pairs and {plan.pairs_in(live):,} pairs of the live release "
        f"match{', and will be removed for good' if plan.crawled or plan.pairs_in(live) else ''}."
    ]
    if live in plan.releases and not plan.releases[live]:
        lines.append("The live release is damaged, so it is deleted. `huiying run` builds another.")
    elif live in plan.releases:
        lines.append("The live release is replaced by one without it, and no rollback undoes that.")
    if others := len(plan.releases.keys() - {live}):
        lines.append(f"Other releases that hold it: {others}. They are deleted.")
    if plan.records or any(found and found.in_settings for found in plan.releases.values()):
        lines.append(
            "It leaves the dictionary and the saved settings. A list loses only the items that "
            "hold it, and a fixed line that holds it goes back to its default."
        )
    if plan.missed:
        lines.append(f"Missed messages that hold it: {plan.missed:,}. They are deleted.")
    if plan.doomed:
        lines.append("Reports and cached stage outputs that hold it, or came from it, are deleted.")
    if names := [f.name for f in experiments_in(workspace.root) if plan.dooms_part_of(f)]:
        lines.append(
            f"These experiments lose their report, examples and replies: {', '.join(names)}."
            " Their other tables and their plots stay."
        )
    # A release has no earlier turns, which the ranker also learns from. A split has.
    in_split = plan.dooms_part_of(workspace.stage("split"))
    if in_split or any(found and found.was_learnt for found in plan.releases.values()):
        lines.append(
            "The networks' weights are clean only after the next training (`huiying run`)."
        )
    lines.append("Your own files are untouched. What they hold of it is passed over from now on.")
    return "\n- ".join(lines)


def what_is_live(workspace: Workspace) -> str:
    live = live_id(workspace)
    return f"Release {live} is live." if live else "No release is live."


def confirm() -> None:
    try:
        agreed = typer.confirm("Forget it?", err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        raise UserError("Nothing was forgotten. To go ahead, answer y or give --yes.")
