"""Write tables of `EXPORT_SCHEMA` as JSON lines, chat messages, CSV, a workbook or Parquet."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...storage.errors import UserError
from ...storage.pairs import EXPORT_SCHEMA, group_writer
from ..readers.own_export import guarded

Writer = Callable[[Iterable[pa.Table], Path], None]

SHEET_ROWS = 2**20 - 1  # under the header
CELL_CHARS = 2**15 - 1
# What a workbook's XML cannot hold, and text that looks like the escape for it.
NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[\da-fA-F]{4})")
LINE_END = re.compile("[\x85\u2028\u2029]")  # some programs end a line at these too
to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def records(tables: Iterable[pa.Table]) -> Iterator[dict[str, Any]]:
    for table in tables:
        for batch in table.to_batches(max_chunksize=4096):
            yield from batch.to_pylist()


def json_line(record: dict[str, Any]) -> str:
    return LINE_END.sub(lambda mark: f"\\u{ord(mark[0]):04x}", to_json(record)) + "\n"


def write_jsonl(tables: Iterable[pa.Table], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as out:
        out.writelines(map(json_line, records(tables)))


def write_messages(tables: Iterable[pa.Table], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as out:
        out.writelines(json_line({"messages": messages(pair)}) for pair in records(tables))


def messages(pair: dict[str, Any]) -> list[dict[str, Any]]:
    """A chat that opens with the user and ends with the pair, whose reply alone is to be learnt."""
    history = pair["history"][len(pair["history"]) % 2 :]
    turns = [*history, pair["context"], pair["response"]]
    chat = [
        {"role": "assistant" if at % 2 else "user", "content": turn}
        for at, turn in enumerate(turns)
    ]
    for earlier_reply in chat[1:-1:2]:
        earlier_reply["weight"] = 0
    return chat


def write_parquet(tables: Iterable[pa.Table], path: Path) -> None:
    with group_writer(path, EXPORT_SCHEMA) as append:
        for table in tables:
            append(table)


def sheet_rows(tables: Iterable[pa.Table]) -> Iterator[list[str]]:
    """The header, and each pair as cells of text. The date is the last."""
    yield EXPORT_SCHEMA.names
    for pair in records(tables):
        pair["history"] = pair["history"] and to_json(pair["history"])
        yield [str(value or "") for value in pair.values()]


def write_csv(tables: Iterable[pa.Table], path: Path) -> None:
    write_rows(([*map(guarded, texts), date] for *texts, date in sheet_rows(tables)), path)


def write_rows(rows: Iterable[Sequence[str]], path: Path) -> None:
    # Without the byte-order mark, Excel reads UTF-8 as the system's encoding.
    with path.open("w", encoding="utf-8-sig", newline="") as out:
        csv.writer(out, quoting=csv.QUOTE_ALL).writerows(rows)


def write_xlsx(tables: Iterable[pa.Table], path: Path) -> None:
    write_sheet(sheet_rows(tables), path, "pairs")


def write_sheet(rows: Iterable[Sequence[str]], path: Path, title: str) -> None:
    """Write a workbook of one sheet, whose cells are all text."""
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell import Cell, WriteOnlyCell

    def text_cell(text: str) -> Cell:
        cell = WriteOnlyCell(sheet, text)
        cell.data_type, cell.number_format = "s", "@"  # text now, and after an edit
        return cell

    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    for column in "ABC":
        sheet.column_dimensions[column].width = 50
    try:
        for row in rows:
            sheet.append([text_cell(cell_text(text)) if text else None for text in row])
    finally:
        book.save(path)  # also deletes openpyxl's own copy of the rows


def cell_text(text: str) -> str:
    """The text as a workbook stores it. openpyxl would cut a long one short, and say nothing."""
    stored = NEEDS_ESCAPE.sub(lambda mark: f"_x{ord(mark[0]):04X}_", text)
    if (length := len(stored.encode("utf-16-le")) // 2) > CELL_CHARS:
        raise UserError(
            f"A text has {length:,} characters, and a cell of a workbook holds {CELL_CHARS:,}. "
            "Export to .jsonl, .csv or .parquet."
        )
    return stored


WRITERS: dict[str, Writer] = {
    ".jsonl": write_jsonl,
    ".csv": write_csv,
    ".xlsx": write_xlsx,
    ".parquet": write_parquet,
}
