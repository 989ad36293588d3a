import sys
from typing import Annotated

import typer

from ...storage.errors import UserError
from .options import (
    CorpusArgument,
    CuratedOption,
    FormatOption,
    SetOption,
    WorkspaceOption,
    with_format,
)

ABOUT_FORMAT = (
    "--format says how to read the corpus; the output is always JSON lines. "
    "For CSV, xlsx or Parquet, use `huiying export FILE`."
)


def pairs(
    corpus: CorpusArgument = None,
    curated: CuratedOption = None,
    raw: Annotated[bool, typer.Option("--raw", help="Print the pairs as read.")] = False,
    dropped: Annotated[
        bool, typer.Option("--dropped", help="Print the rejects, each with its reason.")
    ] = False,
    stats: Annotated[
        bool, typer.Option("--stats", help="Describe the corpus, and print no pairs.")
    ] = False,
    format: FormatOption = None,
    overrides: SetOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Print cleaned pairs as JSON lines, and their counts on stderr.

    To write JSONL, CSV, xlsx or Parquet files, use `huiying export`.
    """
    from ...pipeline.corpus.preview import Selection, preview, scratch_run
    from ...pipeline.runtime.request import Request
    from ...storage.workspace import Workspace

    if raw and dropped:
        raise UserError("--raw shows pairs before any is dropped. Give --raw or --dropped.")
    if stats and (raw or dropped):
        raise UserError("--stats describes the kept pairs. Leave out --raw and --dropped.")
    view: Selection = "raw" if raw else "dropped" if dropped else "kept"
    place, chosen = Workspace.at(workspace), with_format(overrides, format)
    settings = Request(str(place.root), tuple(corpus or ()), overrides=chosen).settings()
    # JSON is UTF-8 whatever the locale. Typer ends quietly when the pipe is closed.
    out = typer.get_text_stream("stdout", encoding="utf-8")
    with scratch_run(place, settings, corpus or [], curated or []) as run:
        if format and not run.sources.corpus:
            raise UserError(f"No corpus file is named. {ABOUT_FORMAT}")
        if stats:
            from ...pipeline.corpus.stats import describe

            print(describe(run))
            return
        if format:
            print(ABOUT_FORMAT, file=sys.stderr)
        print(preview(run, view, out), file=sys.stderr)
