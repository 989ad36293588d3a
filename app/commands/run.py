"""`huiying run` and `huiying experiment`."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from ...storage.releases import live_id, open_release
from ...storage.workspace import Workspace
from .options import (
    AddCuratedOption,
    CorpusArgument,
    CuratedOption,
    FormatOption,
    SetOption,
    WorkspaceOption,
    with_format,
)

SAMPLE_QUERIES = ["请问几点开门", "我想问一下包间", "有没有儿童座椅", "很高兴认识你呀", "谢谢你"]


def run(
    context: typer.Context,
    corpus: CorpusArgument = None,
    curated: CuratedOption = None,
    add_curated: AddCuratedOption = None,
    preset: Annotated[str | None, typer.Option(help="demo, standard or paper.")] = None,
    until: Annotated[str | None, typer.Option(metavar="STAGE", help="Stop after it.")] = None,
    force: Annotated[
        list[str] | None, typer.Option(metavar="STAGE", help="Run it even if it is cached.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would run.")] = False,
    seeds: Annotated[int, typer.Option(help="Experiments: train each network so often.")] = 1,
    name: Annotated[
        str | None, typer.Option(help="Experiments: the results' name.", show_default="the preset")
    ] = None,
    corpus_format: FormatOption = None,
    overrides: SetOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Build a bot from a corpus, and put it live. Unchanged stages are cached."""
    from ...flows.server.launch import launch
    from ...pipeline.graph import plan
    from ...pipeline.runtime.driver import Driver
    from ...pipeline.runtime.request import Request

    request = Request(
        workspace=str(workspace) if workspace else None,
        corpus=tuple(corpus or ()),
        curated=tuple(curated or ()),
        add_curated=tuple(add_curated or ()),
        preset=preset and preset.lower(),
        overrides=with_format(overrides, corpus_format),
        until=until and until.lower(),
        force=tuple(stage.lower() for stage in force or ()),
        dry=dry_run,
        experiment=context.info_name == "experiment",
        seeds=seeds,
        name=name,
    )
    if dry_run:
        Driver(request).go()
        return
    before = live_id(Workspace.at(workspace))
    launch(request)
    if plan(request)[-1].name == "promote":
        show_next_steps(workspace, before)


def show_next_steps(folder: Path | None, before: str | None) -> None:
    workspace = Workspace.at(folder)
    sample = not workspace.has_data(workspace.saved_sources())
    if sample and live_id(workspace) != before:
        from ...chat import Bot

        print("\nA bot built from the sample corpus and sheet says:")
        for reply in Bot.of(open_release(workspace)).reply_many(SAMPLE_QUERIES):
            print(indent(f"> {reply.query}\n{reply.text}", "  "))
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
