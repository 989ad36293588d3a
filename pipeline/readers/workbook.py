"""Pairs from Excel workbooks."""

import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING
from zipfile import ZipFile

from ...storage.errors import UserError
from ...storage.pairs import Pair
from ...text.normalize import quotable
from .document import Document, UnrecognisedError
from .log_tables import is_log, row_pairs
from .streams import check_unpacked
from .tables import filled, has_header, header_at, table_pairs

if TYPE_CHECKING:
    from .sheets import Sheet


def is_workbook(document: Document) -> bool:
    if not document.start.startswith(b"PK\x03\x04"):
        return False
    if document.has_suffix(".xlsx") or b"xl/" in document.start:
        return True
    raise UnrecognisedError(
        f"{document.name} is a zip archive or an office document. Unpack it, or save it as .xlsx."
    )


def read_workbook(document: Document) -> Iterator[Pair]:
    """Read every visible sheet that has a header or, if none has, every one with two columns."""
    sheets = read_sheets(document)
    visible = [sheet for sheet in sheets if sheet.visible]
    tables = [s for s in visible if has_header(document, list(filled(s.rows)))]
    tables = tables or [s for s in visible if any(len(row) > 1 for _, row in s.rows)]
    logs = [sheet for sheet in visible if is_log(document, sheet.rows)]
    for sheet in sheets:
        title = quotable(sheet.title)
        # Beside a chat log, a sheet without a pair's header lists its members.
        headed = not logs or header_at(document, list(filled(sheet.rows[:100]))) is not None
        if any(sheet is log for log in logs):
            document.unit = f"sheet {title} row"
            yield from row_pairs(document, sheet.rows)
        elif headed and any(sheet is table for table in tables):
            document.unit = f"sheet {title} row"
            document.skip("hidden rows", sheet.hidden_rows)
            yield from table_pairs(document, sheet.rows, ragged=True)
        else:
            why = "which has no header" if sheet.visible else "which is hidden"
            document.skip(f"rows of sheet {title}, {why}", len(sheet.rows) + sheet.hidden_rows)


def read_sheets(document: Document) -> Sequence["Sheet"]:
    from .sheets import Workbook  # openpyxl is slow to import

    with document.seekable() as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about features that it lacks
        try:
            members = ZipFile(file).infolist()
            unpacked = sum(member.file_size for member in members)
            check_unpacked(document.name, unpacked, sum(member.compress_size for member in members))
            return list(Workbook(file).sheets())
        except UserError:
            raise
        except Exception as error:  # each parser fails in its own way
            raise UserError(
                f"{document.name} is not a whole .xlsx workbook ({error!s:.80}). Save it again."
            ) from None
