"""The layout that `huiying export` writes, and pairs from it. Its texts are taken as they stand."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from ...storage.pairs import EXPORT_SCHEMA, Pair
from .document import Document

GUARD = "'"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# What a spreadsheet would take for a formula, a truth value, an error, a number or a date. A text
# that is one of these behind guards of its own gets another, so that reading can take just one off.
NOT_TEXT = re.compile(
    rf"{GUARD}*+\s*+(?:[-=+@＝＋－＠]|(?:true|false|#[a-z\d/_]+[!?]?)\s*\Z"
    rf"|(?=\D*\d)(?:[-+\d\s.,:/%()$¥￥€£e．：／％年月日时分秒]|[ap]m|[上下]午|{MONTH})++\Z)",
    re.IGNORECASE,
)


def guarded(text: str) -> str:
    """The CSV cell that a spreadsheet keeps as this text."""
    return GUARD + text if NOT_TEXT.match(text) else text


def unguarded(cell: str) -> str:
    return cell.removeprefix(GUARD) if NOT_TEXT.match(cell) else cell


def is_export(header: Iterable[str]) -> bool:
    """Whether a table's header, or a record's keys, begin as ours do."""
    return list(header)[: len(EXPORT_SCHEMA)] == EXPORT_SCHEMA.names


def exported_pairs(document: Document, rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Pair]:
    """Pairs from the rows under the header of an exported CSV file or workbook."""
    is_workbook = document.start.startswith(b"PK")  # whose cells have types, and need no guard
    for number, row in rows:
        cells = [*(row if is_workbook else map(unguarded, row)), "", "", ""]
        context, response, history, thread_id = cells[:4]
        if is_export(row):
            document.skip("repeated headers")
        elif (turns := turns_in(history)) is None:
            document.malformed(number, "the history is not a JSON list of texts")
        else:
            yield from document.pair(number, context, response, thread_id, turns)


def turns_in(cell: str) -> list[str] | None:
    try:
        turns = json.loads(cell.strip() or "[]")
    except (ValueError, RecursionError):
        return None
    return turns if isinstance(turns, list) and all(isinstance(t, str) for t in turns) else None
