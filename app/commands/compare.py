"""`huiying compare`, `huiying queries` and `huiying ratings`."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from unicodedata import east_asian_width

import typer

from ...storage.errors import UserError
from ...storage.workspace import Workspace
from .options import JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...pipeline.evaluation.sections.section import Section

SIDE = (
    "A release's id, `live`, `previous`, a release's or workspace's folder, or an experiment, "
    "each with :SYSTEM if wanted. Or a file of replies."
)
SideArgument = Annotated[str, typer.Argument(help=SIDE)]
SidesArgument = Annotated[list[str], typer.Argument(help=SIDE)]
PairsOption = Annotated[
    Path | None,
    typer.Option("--pairs", help="Test pairs, under `context` and `response`.", metavar="FILE"),
]
TablesOption = Annotated[
    Path | None, typer.Option("--tables", help="Write CSV and LaTeX there.", metavar="FOLDER")
]

ratings = typer.Typer(help="Have people rate replies blind.", no_args_is_help=True)


def compare(
    a: SideArgument,
    b: SideArgument,
    pairs: PairsOption = None,
    tables: TablesOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Score two releases, or files of replies, on pairs that neither trained on."""
    from ...pipeline.experiments import compare as comparing
    from ...pipeline.experiments.sides import common_pairs, open_side
    from ...pipeline.runtime.progress import Console

    place, console = Workspace.at(workspace), Console()
    check_folder(tables, place)
    sides = open_side(a, place), open_side(b, place)
    found = comparing.compare(
        *sides, common_pairs(sides, place, pairs), console.progress("compare")
    )
    console.say("", end="")
    sections = comparing.comparison_tables(found)
    save(sections, tables)
    if as_json:
        print(json.dumps(found, ensure_ascii=False, indent=1))
    else:
        print(comparing.conclusion(found))
        show(sections)


def queries(
    sides: SidesArgument, pairs: PairsOption = None, workspace: WorkspaceOption = None
) -> None:
    """Print the test queries for another system to answer, one on each line."""
    from ...pipeline.experiments.sides import common_pairs, open_side

    place = Workspace.at(workspace)
    chosen = common_pairs([open_side(name, place) for name in sides], place, pairs)
    for query, _ in chosen:
        print(" ".join(query.splitlines()))


@ratings.command("export")
def export_sheet(
    sides: SidesArgument,
    output: Annotated[Path, typer.Option(help="A new .xlsx or .csv file.", metavar="FILE")],
    count: Annotated[int, typer.Option(min=1, help="Most queries.")] = 200,
    pairs: PairsOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write a shuffled sheet that names no system, and its key."""
    from ...pipeline.corpus.missed_sheet import check_target
    from ...pipeline.experiments.ratings import key_path, write_rating_sheet
    from ...pipeline.experiments.sides import common_pairs, open_side

    place, key = Workspace.at(workspace), key_path(output)
    check_target(output, place)
    if key.exists():
        raise UserError(f"{key} exists, and is the key to another sheet. Name a new file.")
    opened = [open_side(name, place) for name in sides]
    chosen = common_pairs(opened, place, pairs)
    answers = {side.name: side.answers(chosen, lambda share, line: None) for side in opened}
    write_rating_sheet(
        [query for query, _ in chosen[:count]],
        {name: one.replies[:count] for name, one in answers.items()},
        {name: one.confidences[:count] for name, one in answers.items() if one.confidences},
        output,
    )
    print(f"{output} has {len(chosen[:count]):,} queries. Give each rater a copy, but not {key}.")


@ratings.command("score")
def score_sheets(
    key: Annotated[Path, typer.Argument(help="The .key.json file that came with the sheet.")],
    sheets: Annotated[list[Path], typer.Argument(help="Each rater's filled-in copy.")],
    tables: TablesOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Read filled-in sheets into a table, with the agreement between raters."""
    from ...pipeline.experiments.ratings import rating_tables, read_key

    check_folder(tables, Workspace.at(workspace))
    if len({sheet.resolve() for sheet in sheets}) < len(sheets):
        raise UserError("A sheet is named twice, and would agree with itself. Name each once.")
    sections = rating_tables(read_key(key), sheets)
    save(sections, tables)
    show(sections)


def check_folder(folder: Path | None, workspace: Workspace) -> None:
    if folder and folder.resolve().is_relative_to(workspace.root):
        raise UserError(f"{folder} is inside the workspace. Name a folder outside it.")
    if folder and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} is taken. Name a new or empty folder with --tables.")


def save(sections: Mapping[str, "Section"], folder: Path | None) -> None:
    from ...pipeline.experiments.tables import write_tables

    if folder:
        write_tables(sections, folder)
        print(f"Tables: {folder}", file=sys.stderr)


def show(sections: Mapping[str, "Section"]) -> None:
    from ...pipeline.experiments.tables import cells_of

    def width(text: str) -> int:
        return sum(1 + (east_asian_width(letter) in "WF") for letter in text)

    for section in (section for section in sections.values() if section.rows):
        print(f"\n{section.title}")
        if section.style == "corpus":  # too wide for columns
            for row in section.rows:
                print("  " + "\n    ".join(f"{k}: {v}" if k else v for k, v in row.items()))
            continue
        rows = cells_of(section)
        widths = [max(map(width, cells)) for cells in zip(*rows, strict=True)]
        for cells in rows:
            padded = (c + " " * (w - width(c)) for c, w in zip(cells, widths, strict=True))
            print("  " + "  ".join(padded).rstrip())
