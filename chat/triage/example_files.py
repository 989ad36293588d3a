"""The model-written examples that triage is fitted on."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).with_name("examples")


class PracticeRow(NamedTuple):
    """A row of an invented FAQ, with messages that ask it and messages that only look like it."""

    question: str
    answer: str
    same: list[str]
    different: list[str]


@cache
def messages(*names: str) -> list[str]:
    """The lines of these files."""
    texts = ((FOLDER / f"{name}.txt").read_text(encoding="utf-8") for name in names)
    return [line for text in texts for line in text.splitlines() if line and line[0] != "#"]


@cache
def practice_sheets() -> list[list[PracticeRow]]:
    files = sorted(FOLDER.glob("sheets/*.tsv"))
    return [[*map(practice_row, f.read_text(encoding="utf-8").splitlines()[1:])] for f in files]


def practice_row(line: str) -> PracticeRow:
    question, answer, same, different = line.split("\t")
    return PracticeRow(question, answer, same.split("|"), different.split("|"))
