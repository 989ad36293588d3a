"""`huiying forget`."""

import sys
from typing import Annotated

import typer

from ...storage.errors import UserError
from .options import WorkspaceOption, existing

CONSEQUENCES = """\
- Every other release is deleted, so the rollback history goes. So do the stage cache, the
  checkpoints, the reports, and Prefect's artifacts and logs.
- Your own files are untouched. What they hold of this is passed over from now on.
- The networks keep their weights, which are clean only after the next training (`huiying run`)."""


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
    """Remove a text, a post or an author from the workspace, for good."""
    from ...flows.server.runs import purge
    from ...pipeline.releasing import forget as forgetting
    from ...pipeline.runtime.progress import Console
    from ...storage.forgotten import Forgotten

    place = existing(workspace)
    if not (text or post or author or Forgotten.read(place).pending):
        raise UserError("Say what to forget, with --text, --post or --author.")
    with place.writing("huiying forget"):
        plan = forgetting.plan(place, text or (), post or (), author or ())
        print(
            f"{plan.crawled:,} crawled pairs and {plan.served:,} pairs of the live release match, "
            f"and will be removed for good.\n{CONSEQUENCES}",
            file=sys.stderr,
        )
        if not yes:
            confirm()
        live = forgetting.carry_out(place, plan.forgotten, Console().progress("forget"))
        purge(place)
        forgetting.finish(place)
    print(f"Forgotten. Release {live} is live." if live else "Forgotten. No release is live.")


def confirm() -> None:
    try:
        agreed = typer.confirm("Forget it?", err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        raise UserError("Nothing was forgotten. To go ahead, answer y or give --yes.")
