"""Rows of CSV and TSV files."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from .columns import is_header
from .document import Document, most

Row = tuple[int, list[str]]

DELIMITERS = "\t,;|，；"
TITLE_ROWS = 20  # the header is among this many rows
MAX_ROW_LINES = 500
# TSV as a spreadsheet writes it: quotes only around whole cells. The last cell may be cut off.
QUOTED_TSV = re.compile(r'(?:(?:"(?:[^"\t]|"")*+"|[^"\t\n]*+)(?:[\t\n]|\Z))*+(?:"(?:[^"\t]|"")*+)?')


def head_rows(document: Document, delimiter: str) -> list[list[str]]:
    lines = enumerate(document.head.split("\n"))
    rows = (row for _, row in split_rows(document, lines, delimiter) if "".join(row).strip())
    return list(islice(rows, 100))


def header_delimiter(document: Document) -> str | None:
    """The delimiter that shows a header."""
    for delimiter in DELIMITERS:
        # Full-width marks are ordinary text, so they count on the first line only.
        rows = head_rows(document, delimiter)[: TITLE_ROWS if delimiter.isascii() else 1]
        if any(is_header(document, row) for row in rows):
            return delimiter
    return None


def even_delimiter(document: Document) -> str | None:
    """The delimiter that gives nearly all rows one width, which commas in prose do not."""
    for delimiter in ";,":
        widths = [len(row) for row in head_rows(document, delimiter)]
        usual = max(widths, key=widths.count, default=0)
        share = 0.5 if document.has_suffix(".csv") else 0.8
        if usual > 1 and most((width == usual for width in widths), share):
            return delimiter
    return None


def is_tsv(document: Document) -> bool:
    return header_delimiter(document) == "\t"


def is_csv(document: Document) -> bool:
    return header_delimiter(document) is not None


def has_tabs(document: Document) -> bool:
    share = 0 if document.has_suffix(".tsv") else 0.3
    return most(("\t" in line.strip() for line in document.head_lines), share)


def has_commas(document: Document) -> bool:
    return document.has_suffix(".csv") or even_delimiter(document) is not None


def tsv_rows(document: Document) -> Iterator[Row]:
    return split_rows(document, document.lines(), "\t")


def csv_rows(document: Document) -> Iterator[Row]:
    delimiter = header_delimiter(document) or even_delimiter(document) or ","
    return split_rows(document, document.lines(), delimiter)


def split_rows(
    document: Document, lines: Iterable[tuple[int, str]], delimiter: str
) -> Iterator[Row]:
    """A quote that is no valid quoting is text, so a stray one never swallows the next rows."""
    tabs = delimiter == "\t"
    quoting = not tabs or QUOTED_TSV.fullmatch(document.head)
    always_quoted = most('"\t"' in line for line in document.head_lines)
    source, ahead = iter(lines), deque[tuple[int, str]]()

    def onward(first: str) -> Iterator[str]:
        """This line and, left in `ahead`, as many more as its quoted cells need."""
        yield first + "\n"
        for at in range(MAX_ROW_LINES):
            if at == len(ahead):
                if (following := next(source, None)) is None:
                    return
                ahead.append(following)
            yield ahead[at][1] + "\n"

    while numbered := (ahead.popleft() if ahead else next(source, None)):
        number, line = numbered
        if quoting and '"' in line:
            reader = csv.reader(
                onward(line), delimiter=delimiter, strict=True, skipinitialspace=True
            )
            try:
                row = next(reader)
            except csv.Error:
                row = []
            if row and (not tabs or always_quoted or needed_quotes("".join(row))):
                for _ in range(reader.line_num - 1):
                    ahead.popleft()
                yield number, row
                continue
        yield number, line.split(delimiter)


def needed_quotes(text: str) -> bool:
    """In a TSV row, quotes that a spreadsheet had no reason to add belong to the text."""
    return "\t" not in text and any(mark in text for mark in '"\n,')
