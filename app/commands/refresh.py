"""`huiying refresh`."""

from typing import Annotated

import typer

from ...storage.releases import live_id
from ...storage.workspace import Workspace
from .options import CorpusArgument, CuratedOption, SetOption, WorkspaceOption


def refresh(
    corpus: CorpusArgument = None,
    curated: CuratedOption = None,
    crawl: Annotated[bool, typer.Option("--crawl", help="Crawl first.")] = False,
    overrides: SetOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Give the live bot new and changed pairs, without training."""
    from ...flows.server.launch import launch
    from ...pipeline.runtime.request import Request

    folder = str(workspace) if workspace else None
    sources = (tuple(corpus or ()), tuple(curated or ()))
    launch(Request(folder, *sources, overrides=tuple(overrides or ()), refresh=True, crawl=crawl))
    print(f"Release {live_id(Workspace.at(workspace))} is live.")
