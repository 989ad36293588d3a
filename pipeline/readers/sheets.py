"""The rows of a workbook's sheets, as Excel shows them.

openpyxl finds the sheets and their strings. Their cells are read here, since its streaming mode
tells nothing of hidden rows, filters, merged cells or the formats built into Chinese Excel.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, XMLPullParser, fromstring

from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, from_ISO8601, to_excel
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import ARC_STYLE, SHEET_MAIN_NS

from .delimited import Row
from .number_formats import BUILT_IN, format_number, format_text

MAX_COLUMNS = 200
NS = f"{{{SHEET_MAIN_NS}}}"
TRUE = ("1", "true")
# Styling a whole sheet stores a million rows with no value. They are cut before they are parsed.
EMPTY_ROW = re.compile(
    rb'<(?:x:)?row r="[^>]*+>(?:(?<=/>)|'
    rb"(?:<(?:x:)?c [^>]*+>|</(?:x:)?[cvf]>|<(?:x:)?v ?/?>|<(?:x:)?f\b[^<]*+)*+</(?:x:)?row>)"
)


class Filter(NamedTuple):
    """A range of rows under a filter."""

    rows: range
    ticked: dict[int, set[str]]  # by filtered column; empty for a condition or a colour

    def hides(self, number: int, cells: Sequence[str]) -> bool:
        """Whether the filter can be why this row is hidden."""
        shown = dict(enumerate(cells))
        return number in self.rows and any(
            shown.get(at, "").strip().casefold() not in values for at, values in self.ticked.items()
        )


@dataclass
class Sheet:
    title: str
    visible: bool
    rows: list[Row]  # those with any text, but for the hidden
    hidden_rows: int  # hidden by their owner, and not only by a filter


class Workbook:
    def __init__(self, file: IO[bytes]) -> None:
        self.reader = reader = ExcelReader(file, read_only=True, keep_links=False)
        reader.read_manifest()
        reader.read_strings()
        reader.read_workbook()
        self.archive, self.from_1904 = reader.archive, reader.wb.epoch == MAC_EPOCH
        self.formats = self.number_formats()

    def number_formats(self) -> dict[str, str]:
        """The format code of each cell style."""
        if ARC_STYLE not in self.archive.namelist():
            return {}
        styles = fromstring(self.archive.read(ARC_STYLE))
        codes = {str(number): code for number, code in BUILT_IN.items()}
        for own in styles.iterfind(f"{NS}numFmts/*"):
            codes[own.attrib["numFmtId"]] = own.attrib["formatCode"]
        used = (codes.get(style.get("numFmtId", "")) for style in styles.iterfind(f"{NS}cellXfs/*"))
        return {str(at): code for at, code in enumerate(used) if code}

    def sheets(self) -> Iterator[Sheet]:
        for sheet, link in self.reader.parser.find_sheets():
            rows, hidden_rows = self.shown_rows(link.target)
            yield Sheet(sheet.name, sheet.state in (None, "visible"), rows, hidden_rows)

    def shown_rows(self, path: str) -> tuple[list[Row], int]:
        """A sheet's rows without those that the owner hid, and the number of those."""
        rows: list[Row] = []
        hidden, merged, filters, number = set(), [], self.table_filters(path), 0
        for element in self.elements(path):
            if element.tag == f"{NS}row":
                number = int(element.get("r", number + 1))
                if any(cells := self.cells(element)):
                    rows.append((number, cells))
                if element.get("hidden") in TRUE or element.get("ht") == "0":
                    hidden.add(number)
                element.clear()
            elif element.tag == f"{NS}mergeCell":
                merged.append(element.attrib["ref"])
            elif element.tag == f"{NS}worksheet":
                filters += map(filter_of, element.iterfind(f"{NS}autoFilter"))
                mode = element.find(f"{NS}sheetPr[@filterMode='1']")
                if mode is not None and not any(each.ticked for each in filters):
                    hidden.clear()  # an advanced filter, whose conditions the sheet does not keep
        shown = [
            row
            for row in with_merged(rows, merged)
            if row[0] not in hidden or any(each.hides(*row) for each in filters)
        ]
        return shown, len(rows) - len(shown)

    def elements(self, path: str) -> Iterator[Element]:
        """Each element of a sheet, once it is whole."""
        parser: XMLPullParser[Element] = XMLPullParser()
        with self.archive.open(path) as xml:
            while block := xml.read(2**20):
                parser.feed(EMPTY_ROW.sub(b"", block))
                yield from (event[-1] for event in parser.read_events())  # type: ignore[misc]
        parser.close()

    def table_filters(self, path: str) -> list[Filter]:
        """A range that is formatted as a table keeps its filter in a file of its own."""
        if (links := get_rels_path(path)) not in self.archive.namelist():
            return []
        tables = (
            link for link in get_dependents(self.archive, links) if link.Type.endswith("/table")
        )
        roots = (fromstring(self.archive.read(table.target)) for table in tables)
        return [filter_of(each) for root in roots for each in root.iterfind(f"{NS}autoFilter")]

    def cells(self, row: Element) -> list[str]:
        cells: list[str] = []
        column = 0
        for cell in row:
            name = cell.get("r")
            column = column_index_from_string(name.rstrip("0123456789")) if name else column + 1
            if len(cell) and column <= MAX_COLUMNS and (text := self.text(cell)):
                put(cells, column - 1, text)
        return cells

    def text(self, cell: Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext(f"{NS}v", "")
        code = self.formats.get(cell.get("s", "0"), "General")
        if kind == "inlineStr":
            runs = [*cell.iterfind(f"{NS}is/{NS}t"), *cell.iterfind(f"{NS}is/{NS}r/{NS}t")]
            value = "".join(run.text or "" for run in runs)
        if not value or kind == "e":
            return value
        if kind == "b":
            return "TRUE" if value in TRUE else "FALSE"
        if kind == "d":
            return format_number(to_excel(from_ISO8601(value)), code)
        if kind == "n":
            return format_number(float(value), code, self.from_1904)
        text = self.reader.shared_strings[int(value)] if kind == "s" else value
        return text and format_text(unescape(text).replace("\r\n", "\n"), code)


def filter_of(element: Element) -> Filter:
    left, top, _, bottom = range_boundaries(element.attrib["ref"])
    ticked = {}
    for column in filter(len, element.iterfind(f"{NS}filterColumn")):
        values = {each.get("val", "").strip().casefold() for each in column.iter(f"{NS}filter")}
        blanks = column.find(f"{NS}filters[@blank]") is not None
        ticked[left - 1 + int(column.attrib["colId"])] = values | {""} if blanks else values
    return Filter(range(top or 1, (bottom or 2**20) + 1), ticked)


def with_merged(rows: Sequence[Row], merged: Sequence[str]) -> Iterator[Row]:
    """Give a merged cell's text to each of its rows: one answer often serves many questions."""
    starts: dict[int, dict[int, int]] = {}  # by first row and column, the last row
    for left, top, _, bottom in map(range_boundaries, merged):
        starts.setdefault(top, {})[left - 1] = bottom
    carried: dict[int, tuple[int, str]] = {}  # by column: down to which row, and the text
    for number, cells in rows:
        carried = {at: merge for at, merge in carried.items() if merge[0] >= number}
        for at, (_, text) in carried.items():
            put(cells, at, text)
        for at, bottom in starts.get(number, {}).items():
            if at < len(cells):
                carried[at] = bottom, cells[at]
        yield number, cells


def put(cells: list[str], at: int, text: str) -> None:
    cells += [""] * (at + 1 - len(cells))
    cells[at] = text
