"""Search stored files for forgotten text. Tables are decoded, and weights are passed over."""

import html
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..text.encoding import text_lines
from . import written
from .arrays import read_arrays
from .cache import File
from .covered import IDS, TEXTS, covered_rows
from .files import read_json
from .forgotten import Forgotten

LABELS = {*IDS, "source", "part", "reason", "found"}  # columns that hold nobody's words
MARKUP = re.compile(r"<(svg|style)\b.*?</\1>|<[^<>]*>", re.DOTALL)
DIGEST_OR_PATH = re.compile(r"(?=\d*[a-f])[0-9a-f]{16}([0-9a-f]{16})*|/[^/]+/[^/].*")
PUBLIC_MODEL = "encoder"  # a folder whose vocabulary is nobody's text
SIDES = ["context", "response"]
EXAMPLES = 100  # rows of a file whose texts are looked for first in the others
REMEMBERED = 2**20  # texts. Each stage holds much the same ones.


class Search:
    """Finds the files that hold any of what has been forgotten."""

    def __init__(self, forgotten: Forgotten) -> None:
        self.forgotten = forgotten
        self.holds = lru_cache(REMEMBERED)(forgotten.holds)
        self.quoted_in = lru_cache(REMEMBERED)(forgotten.quoted_in)
        self.rows: dict[tuple[str, bool], np.ndarray] = {}  # by digest, since releases share files
        self.found: set[str] = set()  # texts of those rows that hold it

    def rows_in(self, pairs: File, is_clean: bool) -> np.ndarray:
        """The `covered_rows` of a release's file."""
        if (key := (pairs.digest, is_clean)) not in self.rows:
            self.rows[key] = rows = covered_rows([pairs.path], self.forgotten, is_clean)
            if rows.any():
                texts = pq.ParquetFile(pairs.path).read(SIDES).filter(rows)[:EXAMPLES]
                self.found.update(filter(self.holds, strings(texts.to_pylist())))
        return self.rows[key]

    def in_folder(self, folder: Path, suffix: str = "") -> bool:
        files = (path for path in written.files_of(folder) if path.name.endswith(suffix))
        own = (path for path in files if not path.is_relative_to(folder / PUBLIC_MODEL))
        return any(map(self.in_file, own))

    def in_file(self, path: Path) -> bool:
        """A file that cannot be decoded may hold anything, so it counts."""
        try:
            if path.suffix == ".parquet":
                return self.in_table(path)
            texts = (text for text in texts_in(path) if not DIGEST_OR_PATH.fullmatch(text))
            return any(map(self.quoted_in, texts))
        except (pa.ArrowException, OSError, ValueError):
            return True

    def in_table(self, path: Path) -> bool:
        with pq.ParquetFile(path) as table:
            fields = [field for field in table.schema_arrow if is_textual(field.type)]
            # A text's words, and the rules that changed it, say nothing that the text does not.
            names = [
                field.name for field in fields if not field.name.endswith(("_words", "_rules"))
            ]
            return self.has_found_text(table) or any(
                self.in_column(name, strings(batch[name].to_pylist()))
                for batch in table.iter_batches(columns=names)
                for name in names
            )

    def has_found_text(self, table: pq.ParquetFile) -> bool:
        """A quick look for the very texts that a release holds. It spares most slow searches."""
        found = pa.array(self.found, pa.string())
        names = [name for name in SIDES if name in table.schema_arrow.names]
        batches = table.iter_batches(columns=names) if found else ()
        return any(pc.is_in(batch[name], found).true_count for batch in batches for name in names)

    def in_column(self, name: str, values: Iterable[str]) -> bool:
        if name in IDS:
            return any(self.forgotten.lists(IDS[name], value) for value in values)
        test = self.holds if name in TEXTS else self.quoted_in
        return name not in LABELS and any(map(test, values))


def texts_in(path: Path) -> Iterator[str]:
    match path.suffix:
        case ".json":
            yield from strings(read_json(path))
        case ".html":
            yield from html.unescape(MARKUP.sub("\n", path.read_text("utf-8"))).splitlines()
        case ".txt" | ".log" | ".jsonl" | ".md" | ".tsv" | ".csv" | ".tex":
            yield from text_lines(path.read_bytes())
        case ".arrow":
            for name, array in read_arrays(path).items():
                if name not in LABELS and is_textual(array.type):
                    yield from strings(value.as_py() for value in array)


def is_textual(kind: pa.DataType) -> bool:
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_dictionary(kind):
        return is_textual(kind.value_type)
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def strings(value: Any) -> Iterator[str]:
    """Every string inside a value. Bytes are a text with 0xFF between its words."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, bytes):
        yield value.decode(errors="ignore")
    elif isinstance(value, Iterable):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)
