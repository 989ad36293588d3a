"""Pairs from the rows of any table."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from ...storage.pairs import Pair
from .columns import Columns, is_header, named_columns, unnamed_columns
from .delimited import TITLE_ROWS, Row, csv_rows, tsv_rows
from .document import Document

# What a formula that failed shows. A sheet keeps these when it is saved as CSV.
ERRORS = {
    *("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    *("#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#GETTING_DATA", "#ERROR!"),
}


def read_tsv(document: Document) -> Iterator[Pair]:
    return table_pairs(document, tsv_rows(document))


def read_csv(document: Document) -> Iterator[Pair]:
    return table_pairs(document, csv_rows(document))


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def header_at(document: Document, rows: Sequence[Row]) -> int | None:
    """Titles and notes may stand above the header. Several full rows there are data."""
    full = 0
    for at, (_, row) in enumerate(rows[:TITLE_ROWS]):
        if is_header(document, row):
            return at
        full += sum(bool(cell.strip()) for cell in row) > 1
        if full > 4:
            break
    return None


def table_pairs(document: Document, rows: Iterable[Row], ragged: bool = False) -> Iterator[Pair]:
    """`ragged` allows cells beside the table, where they cannot come from a stray delimiter."""
    rows = filled(rows)
    first = list(islice(rows, 100))
    if not first:
        return
    at = header_at(document, first)
    header = first[at][1] if at is not None else []
    if at is not None and (columns := named_columns(document, header)):
        document.skip("rows above the header", at)
        first, width = first[at + 1 :], len(header)
    else:
        columns = unnamed_columns(document, [row for _, row in first])
        widths = [len(row) for _, row in first]
        width = max(max(widths, key=widths.count), columns.context + 1, columns.response + 1)
    for number, row in chain(first, rows):
        if len(row) < width:
            row += [""] * (width - len(row))
        if len(row) > width and not ragged and any(map(str.strip, row[width:])):
            document.malformed(number, f"{len(row)} cells in a table of {width} columns")
        elif row == header:
            document.skip("repeated headers")
        elif row[columns.context] in ERRORS or row[columns.response] in ERRORS:
            document.skip("rows with a spreadsheet error")
        else:
            yield from row_pair(document, number, row, columns)


def row_pair(
    document: Document,
    number: int,
    row: Sequence[str],
    columns: Columns,
    history: Sequence[str] = (),
    author_hash: str = "",
) -> Sequence[Pair]:
    context = row[columns.context]
    if columns.input is not None and row[columns.input].strip():
        context += "\n" + row[columns.input]
    thread_id = "" if columns.thread is None else row[columns.thread].strip()
    return document.pair(number, context, row[columns.response], thread_id, history, author_hash)
