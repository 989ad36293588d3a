"""Pairs from a row of an FAQ, which may hold several questions and several answers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from ...storage.pairs import Pair
from .column_names import ALL_ANSWERS, SWITCHES, YES
from .columns import Columns
from .delimited import Row
from .document import PADDING, Document
from .questions import NOTED_SEVERAL, listed_questions, noted_mark, parts_of, questions_in

MAX_PAIRS = 10_000  # of one entry
UNANSWERED = "questions without an answer"
QUESTION_LABEL = re.compile(r"\s*(?:问题?|問題?|q|question)\d*\s*[:：]\s*", re.IGNORECASE)
ANSWER_LABEL = re.compile(r"\s*(?:答案?|回答|a|answer)\d*\s*[:：]\s*", re.IGNORECASE)


class ListCell(str):
    """A record's list of texts, standing in a row as the lines of one cell."""

    texts: list[str]

    def __new__(cls, texts: list[str]) -> "ListCell":
        cell = super().__new__(cls, "\n".join(texts))
        cell.texts = texts
        return cell


def answer_pairs(
    document: Document,
    number: int,
    questions: Iterable[str],
    answers: Iterable[str],
    thread_id: str = "",
    history: Sequence[str] = (),
    author_hash: str = "",
) -> Iterator[Pair]:
    """Each question with each answer. With no answer, the entry is skipped and counted."""
    asked = dict.fromkeys(filter(None, (text.strip(PADDING) for text in questions)))
    given = dict.fromkeys(text for text in answers if text.strip())
    if not given:
        document.skip(UNANSWERED if asked else "rows with no question or answer")
    elif len(asked) * len(given) > MAX_PAIRS:
        document.malformed(number, f"over {MAX_PAIRS:,} pairs in one entry")
    else:
        for question, answer in product(asked or [""], given):  # none counts as malformed
            yield from document.pair(number, question, answer, thread_id, history, author_hash)


def flag(row: Sequence[str], columns: Columns, name: str) -> str:
    return row[columns.flags[name]].strip().casefold() if name in columns.flags else ""


def is_switched_off(row: Sequence[str], columns: Columns) -> bool:
    return any(flag(row, columns, name) in SWITCHES.get(name, ()) for name in columns.flags)


def questions_of(document: Document, row: Sequence[str], columns: Columns) -> list[str]:
    """A row's question, then its similar questions."""
    cell, header = row[columns.context], columns.name(columns.context)
    if label := labels_of(row, columns):
        cell = cell[label[0] :]
    if isinstance(cell, ListCell):
        questions = list(cell.texts)
    elif NOTED_SEVERAL.search(header):
        questions = listed_questions(cell, header)
    else:
        questions = questions_in(cell) if document.curated else [cell]
    for at in columns.similar:
        more = row[at]
        questions += (
            more.texts if isinstance(more, ListCell) else listed_questions(more, columns.name(at))
        )
    if columns.title is not None and not "".join(questions).strip():
        return [row[columns.title]]
    return questions


def answers_of(row: Sequence[str], columns: Columns) -> list[str]:
    """A row's answer, whole, unless its header says that a cell holds several."""
    cell = row[columns.response]
    if isinstance(cell, ListCell):
        return cell.texts
    if label := labels_of(row, columns):
        cell = cell[label[1] :]
    header = columns.name(columns.response)
    mark = "多个" in header and noted_mark(header)
    answers = parts_of(cell, mark) if mark else [cell]
    return ["\n".join(answers)] if flag(row, columns, ALL_ANSWERS) in YES else answers


def labels_of(row: Sequence[str], columns: Columns) -> tuple[int, int] | None:
    """The lengths of 问： and 答：, in a row that has both."""
    asked = QUESTION_LABEL.match(row[columns.context])
    answered = asked and ANSWER_LABEL.match(row[columns.response])
    return (asked.end(), answered.end()) if asked and answered else None


def with_similar_joined(rows: Iterable[Row], columns: Columns) -> Iterator[Row]:
    """Some tools give each similar question a row of its own, under its entry's first row."""
    entry: list[str] = []
    for number, row in rows:
        sides = columns.context, columns.response
        if entry and all(row[at].strip() in ("", entry[at].strip()) for at in sides):
            if any(row[at].strip() for at in columns.similar):
                own, row = row, entry.copy()
                for at in columns.similar:
                    row[at] = own[at]
                row[columns.context] = ""
        else:
            entry = row
        yield number, row
