"""`huiying gc`."""

import sys
from typing import Annotated

import typer

from ...storage import retention
from ...storage.releases import release_ids
from .options import SetOption, WorkspaceOption, existing


def gc(
    everything: Annotated[
        bool, typer.Option("--all", help="Also the last runs' cache, so the next run retrains.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would go.")] = False,
    overrides: SetOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Free the disk of old releases and stage outputs."""
    from ...pipeline.runtime.request import Request

    place = existing(workspace)
    request = Request(str(place.root), overrides=tuple(overrides or ()), refresh=True)
    keep = request.settings().operations.keep_releases  # as a scheduled run would have it
    with place.writing("huiying gc"):
        removed = retention.collect(place, keep, everything, dry_run)
    for path, size in removed.items() if dry_run else ():
        print(f"{size / 1e6:9,.1f} MB  {path.relative_to(place.root)}")
    if not place.pointer.exists() and release_ids(place):
        print(
            "No release is live, so all were kept. `huiying promote ID` serves one.",
            file=sys.stderr,
        )
    print(retention.describe(removed, dry_run))
