"""`huiying refresh`."""

from typing import Annotated

import typer

from ...storage.releases import live_id
from ...storage.workspace import Workspace
from .options import AddCuratedOption, CorpusArgument, CuratedOption, SetOption, WorkspaceOption


def refresh(
    corpus: CorpusArgument = None,
    curated: CuratedOption = None,
    add_curated: AddCuratedOption = None,
    crawl: Annotated[bool, typer.Option("--crawl", help="Crawl first.")] = False,
    overrides: SetOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Give the live bot new and changed pairs, without training."""
    from ...flows.server.launch import launch
    from ...pipeline.runtime.request import Request

    request = Request(
        workspace=str(workspace) if workspace else None,
        corpus=tuple(corpus or ()),
        curated=tuple(curated or ()),
        add_curated=tuple(add_curated or ()),
        overrides=tuple(overrides or ()),
        refresh=True,
        crawl=crawl,
    )
    launch(request)
    print(f"Release {live_id(Workspace.at(workspace))} is live.")
