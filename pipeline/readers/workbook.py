"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from typing import Any
from zipfile import ZipFile

from ...storage.errors import UserError
from ...storage.pairs import Pair
from .delimited import TITLE_ROWS, Row
from .document import Document, UnrecognisedError
from .streams import check_unpacked
from .tables import filled, header_at, table_pairs

MAX_COLUMNS = 200
MERGE = re.compile(rb"mergeCell ref=[\"']([A-Z]+\d+:[A-Z]+\d+)[\"']")


def is_workbook(document: Document) -> bool:
    if not document.start.startswith(b"PK\x03\x04"):
        return False
    if document.has_suffix(".xlsx") or b"xl/" in document.start:
        return True
    raise UnrecognisedError(
        f"{document.name} is a zip archive or an office document. Unpack it, or save it as .xlsx."
    )


def read_workbook(document: Document) -> Iterator[Pair]:
    from openpyxl import load_workbook

    with document.seekable() as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it lacks
        try:
            members = ZipFile(file).infolist()
            unpacked = sum(member.file_size for member in members)
            check_unpacked(document.name, unpacked, sum(member.compress_size for member in members))
            yield from sheet_pairs(document, load_workbook(file, read_only=True, data_only=True))
        except UserError:
            raise
        except Exception as error:  # openpyxl lets through whatever its parsers raise
            raise UserError(
                f"{document.name} is not a whole .xlsx workbook ({error!s:.80}). Save it again."
            ) from None


def sheet_pairs(document: Document, book: Any) -> Iterator[Pair]:
    """Every visible sheet that has a header or, if none has, every one with two columns."""
    starts = {
        sheet: list(islice(filled(sheet_rows(sheet, [])), TITLE_ROWS))
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    tables = [sheet for sheet, rows in starts.items() if header_at(document, rows) is not None]
    tables = tables or [
        sheet for sheet, rows in starts.items() if any(len(row) > 1 for _, row in rows)
    ]
    for sheet in book.worksheets:
        if sheet in tables:
            document.unit = f"sheet {sheet.title} row"
            yield from table_pairs(document, sheet_rows(sheet, merged_ranges(sheet)), ragged=True)
        else:
            why = "which has no header" if sheet in starts else "which is hidden"
            count = sum(1 for _ in filled(sheet_rows(sheet, [])))
            document.skip(f"rows of sheet {sheet.title}, {why}", count)


def merged_ranges(sheet: Any) -> list[tuple[int, int, int, int]]:
    """Streaming openpyxl does not give these, yet one answer is often merged over many rows."""
    from openpyxl.utils import range_boundaries

    ranges, tail = set(), b""
    with sheet._get_source() as xml:
        while block := xml.read(2**20):
            ranges.update(MERGE.findall(tail + block))
            tail = block[-64:]
    return [range_boundaries(cells.decode()) for cells in ranges]


def sheet_rows(sheet: Any, merged: list[tuple[int, int, int, int]]) -> Iterator[Row]:
    last_row = {(top, left - 1): bottom for left, top, _, bottom in merged}
    carried: dict[int, tuple[int, str]] = {}  # by column: down to which row, and the text
    sheet.reset_dimensions()  # some programs record a wrong size
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = [cell_text(cell) for cell in cells[:MAX_COLUMNS]]
        carried = {at: merge for at, merge in carried.items() if merge[0] >= number}
        if any(row):
            for at, (_, text) in carried.items():
                row += [""] * (at + 1 - len(row))
                row[at] = text
        for at, text in enumerate(row):
            if (number, at) in last_row:
                carried[at] = (last_row[number, at], text)
        yield number, row


def cell_text(cell: Any) -> str:
    """The value, near to how the sheet shows it."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return value.replace("_x000D_", "").replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime | time):
        text = str(value).removesuffix(" 00:00:00")
        return text.removesuffix(":00") if text.count(":") == 2 else text
    if isinstance(value, int | float):
        if shown := re.fullmatch(r"(0+)(?:\.(0+))?(%?)", cell.number_format):
            digits, decimals, percent = shown.groups("")
            number = value * 100 if percent else value
            return f"{number:0{len(digits)}.{len(decimals)}f}{percent}"
        if isinstance(value, float):
            return f"{value:.15g}"
    return str(value)
