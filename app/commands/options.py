"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from ...storage.errors import UserError
from ...storage.workspace import MARKER, Workspace

WorkspaceOption = Annotated[
    Path | None,
    typer.Option(
        "--workspace", help="The workspace folder.", show_default="HUIYING_WORKSPACE or ./workspace"
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="Change a setting. Repeatable."),
]
CorpusArgument = Annotated[
    list[str] | None,
    typer.Argument(help="Corpus files, folders or URLs.", show_default="those of the last run"),
]
CuratedOption = Annotated[
    list[str] | None,
    typer.Option(
        "--curated", metavar="FILE", help="Your own answers, served verbatim. Repeatable."
    ),
]
AddCuratedOption = Annotated[
    list[str] | None,
    typer.Option("--add-curated", metavar="FILE", help="More answers, beside those in use."),
]
FormatOption = Annotated[
    str | None,
    typer.Option(
        "--format",
        help="The format of the corpus files that are read, not of the output.",
        show_default="found from the content",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SystemOption = Annotated[
    str | None,
    typer.Option(
        "--system",
        help="default, paper, llm, or a baseline: transformer, tfidf, seq2seq, tfidf-seq2seq.",
    ),
]
ReleaseOption = Annotated[
    str | None, typer.Option("--release", metavar="ID", help="A release.", show_default="live")
]


def with_format(overrides: list[str] | None, name: str | None) -> tuple[str, ...]:
    """`--format` is short for `--set read.format`."""
    return (*(overrides or ()), *([f"read.format={name}"] if name else ()))


def existing(folder: Path | None) -> Workspace:
    """The workspace in this folder, for a command that must not make one."""
    workspace = Workspace.at(folder)
    signs = (workspace.root / MARKER, workspace.stages, workspace.releases, workspace.crawl)
    if not any(path.exists() for path in (*signs, workspace.experiments)):
        raise UserError(f"There is no workspace at {workspace.root}. Name one with --workspace.")
    workspace.check_is_ours()
    return workspace
