"""The sheet of missed questions: written for the owner to fill in, and known when it returns."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from ...settings.read import ReadSettings
from ...storage.errors import UserError
from ...storage.files import atomic
from ...storage.workspace import Workspace
from ..readers.own_export import guarded
from ..readers.sources import find_sources
from .writers import write_rows, write_sheet

if TYPE_CHECKING:
    from ...chat.missed import Group

QUESTION = "问题（顾客问过的）"
HEADER = [
    QUESTION,
    "回答",
    "相似问（每行一个，或用##分隔）",
    "次数",
    "最近一次",
    "最接近的已有问题",
]
MOST_WORDINGS = 20  # besides the first: as many as an owner will read through
SEPARATORS = re.compile(r"[|｜;；]+|##+|&&")  # a reader would make two questions of one at these


def check_target(target: Path, workspace: Workspace) -> None:
    """Refuse a file that is there already, as it may hold the owner's answers."""
    if target.suffix.lower() not in (".xlsx", ".csv"):
        raise UserError(f"Cannot tell what to write to {target}. End its name with .xlsx or .csv.")
    if target.resolve().is_relative_to(workspace.root):
        raise UserError(f"{target} is inside the workspace. Name a file outside it.")
    if not target.parent.is_dir():
        raise UserError(f"There is no folder {target.parent}. Make it, or name another file.")
    if target.exists():
        stem = re.sub(r"-\d{1,3}$", "", target.stem)
        names = (target.with_stem(f"{stem}-{number}") for number in count(2))
        free = next(name for name in names if not name.exists())
        raise UserError(
            f"{target} exists, and may hold your answers. Name a new file: --output {free}"
        )


def write_missed(groups: Iterable["Group"], target: Path) -> None:
    rows = [HEADER, *map(row_of, groups)]
    try:
        with atomic(target) as scratch:
            if target.suffix.lower() == ".xlsx":
                write_sheet(rows, scratch, "missed")
            else:
                write_rows(([*map(guarded, row)] for row in rows), scratch)
    except PermissionError:
        raise UserError(f"Cannot write a file at {target}. Name another.") from None


def row_of(group: "Group") -> list[str]:
    first, *others = (SEPARATORS.sub("，", wording) for wording in group.wordings)
    similar = "\n".join(others[:MOST_WORDINGS])
    return [first, "", similar, str(group.count), local_day(group.last), group.nearest]


def local_day(timestamp: str) -> str:
    return datetime.fromisoformat(timestamp).astimezone().date().isoformat()


def are_missed_sheets(locations: Sequence[str]) -> bool:
    """Whether each is a filled-in sheet of missed questions, which is never a whole FAQ."""
    if not locations or not all(Path(location).is_file() for location in locations):
        return False
    try:
        sources, _ = find_sources(locations, ReadSettings(), curated=True)
        for source in sources:
            next(source.pairs())  # which reads the header
    except UserError:  # the run reads it with the user's own settings, and reports what is wrong
        return False
    return all(QUESTION in source.report()["columns"] for source in sources)
