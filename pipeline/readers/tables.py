"""Pairs from the rows of any table."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from ...storage.pairs import Pair
from .columns import Columns, columns_under, is_header, named_columns, note_unread, unnamed_columns
from .delimited import TITLE_ROWS, Row, csv_rows, tsv_rows
from .document import Document
from .faq_rows import answer_pairs, answers_of, is_switched_off, questions_of, with_similar_joined
from .own_export import exported_pairs, is_export
from .questions import mostly_ask
from .unknown_headers import cells_of, guess_header

HEAD_ROWS = 100  # the columns are found from this many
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


def has_header(document: Document, rows: Sequence[Row]) -> bool:
    """Whether a table among others is one of pairs. A sheet of notes has a header too."""
    if header_at(document, rows) is not None:
        return True
    cells = [row for _, row in rows[:HEAD_ROWS]]
    if not (guess := guess_header(cells)):
        return False
    name, *contexts = cells_of(cells[guess.row :], guess.context)
    return "问" in name or mostly_ask(contexts, 0.3)


def find_columns(document: Document, rows: Sequence[Row], headed: bool) -> tuple[Columns, int]:
    """A table's columns, and how many of these first rows are its header and what is above."""
    at = header_at(document, rows)
    if at is not None and (columns := named_columns(document, rows[at][1])):
        return columns, at + 1
    cells = [row for _, row in rows]
    numbered = (document.settings.context_column or "").isdecimal()
    if not numbered and (guess := guess_header(cells)):
        columns = columns_under(document, cells[guess.row], guess.context, guess.response)
        return columns, guess.row + 1
    return unnamed_columns(document, cells[headed:]), int(headed)


def table_pairs(
    document: Document, rows: Iterable[Row], ragged: bool = False, headed: bool = False
) -> Iterator[Pair]:
    """The pairs of a table.

    `ragged` allows cells beside the table, where they cannot come from a stray delimiter.
    `headed` says that the first row is a header, whatever its names.
    """
    rows = filled(rows)
    first = list(islice(rows, HEAD_ROWS))
    if len(first) <= headed:
        return
    if is_export(first[0][1]):
        yield from exported_pairs(document, chain(first[1:], rows))
        return
    columns, above = find_columns(document, first, headed)
    document.skip("rows above the header", max(above - 1, 0))
    widths = [len(row) for _, row in first]
    width = len(columns.header) or max(
        max(widths, key=widths.count), columns.context + 1, columns.response + 1
    )
    # FastGPT writes each of a row's indexes in a cell of its own.
    ragged = ragged or columns.name(width - 1) == "indexes"
    if ragged and columns.header:
        columns.unread += range(width, max(widths))
    rows = sound_rows(document, chain(first[above:], rows), columns, width, ragged)
    for number, row in with_similar_joined(rows, columns) if columns.similar else rows:
        yield from row_pairs(document, number, row, columns)


def sound_rows(
    document: Document, rows: Iterable[Row], columns: Columns, width: int, ragged: bool
) -> Iterator[Row]:
    """The rows that can hold a pair, each filled out to the table's width."""
    for number, row in rows:
        if len(row) < width:
            # Empty cells at a row's end are often left out, but a line with no delimiter is broken.
            trimmed = ragged or (document.curated and len(row) > 1)
            if len(row) <= columns.response and not trimmed:
                document.malformed(number, "no reply")
                continue
            row += [""] * (width - len(row))
        if len(row) > width and not ragged and any(map(str.strip, row[width:])):
            document.malformed(number, f"{len(row)} cells in a table of {width} columns")
        elif row == columns.header:
            document.skip("repeated headers")
        elif row[columns.context] in ERRORS or row[columns.response] in ERRORS:
            document.skip("rows with a spreadsheet error")
        else:
            yield number, row


def row_pairs(
    document: Document,
    number: int,
    row: Sequence[str],
    columns: Columns,
    history: Sequence[str] = (),
    author_hash: str = "",
) -> Iterable[Pair]:
    """The pairs of a table's row, or of a record's values."""
    if columns.unread:
        note_unread(document, row, columns)
    context, response = row[columns.context], row[columns.response]
    if columns.input is not None and row[columns.input].strip():
        context += "\n" + row[columns.input]
    thread_id = "" if columns.thread is None else row[columns.thread].strip()
    if not columns.is_faq:
        if response.strip():
            return document.pair(number, context, response, thread_id, history, author_hash)
        return answer_pairs(document, number, [context], [])
    if is_switched_off(row, columns):
        document.skip("rows that are switched off")
        return ()
    questions, answers = questions_of(document, row, columns), answers_of(row, columns)
    if columns.title is not None and not "".join(questions).strip():
        document.skip("passages without a question or a title")
        return ()
    return answer_pairs(document, number, questions, answers, thread_id, history, author_hash)
