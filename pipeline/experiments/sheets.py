"""Read the small tables that a researcher brings: replies, test pairs and ratings."""

import csv
import io
import json
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pyarrow.parquet as pq

from ...storage.errors import UserError
from ...text.encoding import text_lines
from ..readers.own_export import unguarded

Record = dict[str, str]  # a row's cells, by their column's name in lower case


def read_records(path: Path) -> list[Record]:
    """The rows that are not blank. Each line of a .txt file, even a blank one, is a `reply`."""
    try:
        if path.suffix.lower() == ".txt":
            lines = "\n".join(text_lines(path.read_bytes())).removesuffix("\n").split("\n")
            return [{"reply": line} for line in lines]
        records = [
            {str(name).strip().lower(): "" if cell is None else str(cell) for name, cell in row}
            for row in (row.items() for row in raw_rows(path))
        ]
    except (OSError, ValueError, KeyError, AttributeError, csv.Error, BadZipFile) as error:
        raise UserError(f"Cannot read {path} ({error!s:.80}). Check the file.") from None
    return [record for record in records if any(record.values())]


def raw_rows(path: Path) -> list[dict[Any, Any]]:
    match suffix := path.suffix.lower():
        case ".parquet":
            return pq.read_table(path).to_pylist()
        case ".jsonl":
            return [json.loads(line) for line in text_lines(path.read_bytes()) if line.strip()]
        case ".xlsx":
            from openpyxl import load_workbook  # slow to import

            rows = list(load_workbook(path, data_only=True).worksheets[0].values)
        case ".tsv":
            rows = [line.split("\t") for line in text_lines(path.read_bytes())]
        case ".csv":
            text = io.StringIO("\n".join(text_lines(path.read_bytes())))
            rows = [[*map(unguarded, row)] for row in csv.reader(text)]
        case _:
            raise ValueError(f"'{suffix}' is not .txt, .tsv, .csv, .xlsx, .jsonl or .parquet")
    return [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]


def column(records: list[Record], path: Path, *names: str) -> list[str]:
    """The cells of the first of these columns that the table has."""
    for name in names:
        if any(name in record for record in records):
            return [record.get(name, "") for record in records]
    raise UserError(f"{path} has no rows under a column '{names[0]}'. Name it in the first row.")
