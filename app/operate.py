"""`huiying rollback`, `promote`, `forget` and `gc`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..storage import retention, switch
from ..storage.errors import UserError
from ..storage.workspace import Workspace
from .options import SetOption, WorkspaceOption

CONSEQUENCES = """\
- Every other release is deleted, so the rollback history goes. So do the stage cache, the
  checkpoints, the reports, and Prefect's artifacts and logs.
- Your own files are untouched. What they hold of this is passed over from now on.
- The networks keep their weights, which are clean only after the next training (`huiying run`)."""


def existing(folder: Path | None) -> Workspace:
    workspace = Workspace.at(folder)
    if not any(path.is_dir() for path in (workspace.stages, workspace.releases, workspace.crawl)):
        raise UserError(f"There is no workspace at {workspace.root}. Name one with --workspace.")
    return workspace


def rollback(workspace: WorkspaceOption = None) -> None:
    """Serve the previous release. No run will promote the present one again."""
    print(f"Release {switch.rollback(Workspace.at(workspace))} is live.")


def promote(
    release: Annotated[str, typer.Argument(metavar="ID", help="As `huiying status` lists it.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Serve a release, whatever the gate said of it."""
    switch.override(Workspace.at(workspace), release.strip())
    print(f"Release {release.strip()} is live.")


def gc(
    everything: Annotated[
        bool, typer.Option("--all", help="Also the last runs' cache, so the next run retrains.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would go.")] = False,
    overrides: SetOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Free the disk of old releases and stage outputs."""
    from ..pipeline.request import Request

    place = existing(workspace)
    request = Request(str(place.root), overrides=tuple(overrides or ()), refresh=True)
    keep = request.settings().operations.keep_releases  # as a scheduled run would have it
    with place.writing("huiying gc"):
        removed = retention.collect(place, keep, everything, dry_run)
    for path, size in removed.items() if dry_run else ():
        print(f"{size / 1e6:9,.1f} MB  {path.relative_to(place.root)}")
    print(retention.describe(removed, dry_run))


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
    from ..flows.runs import purge
    from ..pipeline import forget as forgetting
    from ..pipeline.progress import Console
    from ..storage.forgotten import Forgotten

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
