"""`huiying run`, `experiment`, `refresh` and `up`."""

import os
import shlex
import shutil
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..storage.releases import live_id
from ..storage.workspace import Workspace
from .options import (
    CorpusArgument,
    CuratedOption,
    FormatOption,
    SetOption,
    WorkspaceOption,
    with_format,
)

STOPS = (signal.SIGINT, signal.SIGTERM)
SAMPLE_QUERIES = ["你好", "你最近怎么样？", "很高兴认识你呀", "你是个机器人吗？", "谢谢你"]


def run(
    context: typer.Context,
    corpus: CorpusArgument = None,
    curated: CuratedOption = None,
    preset: Annotated[str | None, typer.Option(help="demo, standard or paper.")] = None,
    until: Annotated[str | None, typer.Option(metavar="STAGE", help="Stop after it.")] = None,
    force: Annotated[
        list[str] | None, typer.Option(metavar="STAGE", help="Run it even if it is cached.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would run.")] = False,
    corpus_format: FormatOption = None,
    overrides: SetOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Build a bot from a corpus, and put it live. Unchanged stages are cached."""
    from ..flows.launch import launch
    from ..pipeline.driver import Driver
    from ..pipeline.request import Request

    request = Request(
        workspace=str(workspace) if workspace else None,
        corpus=tuple(corpus or ()),
        curated=tuple(curated or ()),
        preset=preset and preset.lower(),
        overrides=with_format(overrides, corpus_format),
        until=until and until.lower(),
        force=tuple(stage.lower() for stage in force or ()),
        dry=dry_run,
        experiment=context.info_name == "experiment",
    )
    if dry_run:
        Driver(request).go()
        return
    before = live_id(Workspace.at(workspace))
    launch(request)
    if request.stages()[-1] == "promote":
        show_next_steps(workspace, before)


def refresh(
    corpus: CorpusArgument = None,
    curated: CuratedOption = None,
    crawl: Annotated[bool, typer.Option("--crawl", help="Crawl first.")] = False,
    overrides: SetOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Give the live bot new and changed pairs, without training."""
    from ..flows.launch import launch
    from ..pipeline.request import Request

    folder = str(workspace) if workspace else None
    sources = (tuple(corpus or ()), tuple(curated or ()))
    launch(Request(folder, *sources, overrides=tuple(overrides or ()), refresh=True, crawl=crawl))
    print(f"Release {live_id(Workspace.at(workspace))} is live.")


def show_next_steps(folder: Path | None, before: str | None) -> None:
    workspace = Workspace.at(folder)
    sample = not workspace.has_data(workspace.saved_sources())
    if sample and live_id(workspace) != before:
        from ..chat import Bot

        print("\nA bot built from the sample corpus says:")
        for reply in Bot.load(folder).reply_many(SAMPLE_QUERIES):
            print(f"  > {reply.query}\n  {reply.text}")
    option = f" --workspace {shlex.quote(str(folder))}" if folder else ""
    command = "huiying" if shutil.which("huiying") else shlex.quote(os.path.relpath(sys.argv[0]))
    print(
        f"\nRelease {live_id(workspace)} is live. Try:\n"
        f"  {command} reply{option} 你在哪过年\n"
        f"  {command} chat{option}\n"
        f"  {command} serve{option}\n"
        f"  {command} status{option}"
    )
    if sample:
        print(f"  {command} run YOUR_CORPUS.tsv")


def up(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port, on loopback.")] = 4200,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Join this Prefect server; start none.")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Start the Prefect server, its UI and a worker, and register prefect.yaml."""
    from ..flows import up as prefect

    def stop(*_: object) -> None:
        for number in STOPS:  # a second Ctrl-C must not cut the tidying short
            signal.signal(number, signal.SIG_IGN)
        sys.exit(0)

    for number in STOPS:
        signal.signal(number, stop)
    prefect.up(Workspace.at(workspace), port, server, lambda line: print(line, file=sys.stderr))
