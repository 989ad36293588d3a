import sys
from pathlib import Path
from typing import Annotated

import typer

from .options import (
    CorpusArgument,
    CuratedOption,
    FormatOption,
    SetOption,
    WorkspaceOption,
    existing,
    with_format,
)

SHAPE_THE_CORPUS = ("clean.", "dedupe.", "split.")


def export(
    file: Annotated[
        Path, typer.Argument(help="The file to write: .jsonl, .csv, .xlsx or .parquet.")
    ],
    corpus: CorpusArgument = None,
    curated: CuratedOption = None,
    part: Annotated[
        str | None, typer.Option("--part", help="Only this part: train, valid, test or curated.")
    ] = None,
    messages: Annotated[
        bool, typer.Option("--messages", help="Write chat messages, for fine-tuning.")
    ] = False,
    format: FormatOption = None,
    overrides: SetOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write the cleaned corpus to a file, for use elsewhere."""
    from ...pipeline.corpus.export import export as write
    from ...pipeline.corpus.preview import scratch_run
    from ...pipeline.runtime import choices
    from ...pipeline.runtime.request import Request
    from ...storage.forgotten import check_finished
    from ...storage.workspace import Workspace

    named = bool(corpus or curated)
    home = Workspace.at(workspace) if named else existing(workspace)
    check_finished(home)
    earlier = [] if named else [c for c in choices.saved(home) if c.startswith(SHAPE_THE_CORPUS)]
    chosen = (*earlier, *with_format(overrides, format))
    settings = Request(str(home.root), tuple(corpus or ()), overrides=chosen).settings()
    with scratch_run(home, settings, corpus or [], curated or []) as run:
        print(write(run, home, file, part, messages), file=sys.stderr)
