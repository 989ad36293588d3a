"""What Prefect may be told: numbers, and text that is written in Huiying's own source.

A stage's summary, tables and errors may quote the corpus or the user. Nothing of them reaches
Prefect but through this file, so a stage need take no care.
"""

import re
import traceback
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ..pipeline.runtime.recipe import source_file
from ..storage.errors import UserError, disk_error

FOLDERS = ("chat", "crawler", "flows", "models", "pipeline", "settings", "storage", "text")
LITERAL = re.compile(r'"((?:[^"\\\n]|\\.)*)"')
HOLE = re.compile(r"\{[^{}']*'?|'?\}|\\n")  # where an f-string takes a value, or a line ends
ORDER = re.compile(r"(?<=-)\d$")  # of a metric, such as BLEU-2
HIDDEN = "…"


@cache
def own_texts() -> frozenset[str]:
    """The fixed parts of the strings in the source. Only English ones, which no bot ever says."""
    folders = (source_file(f"huiying.{folder}").parent for folder in FOLDERS)
    source = "\n".join(path.read_text("utf-8") for one in folders for path in one.rglob("*.py"))
    parts = (part.strip() for text in LITERAL.findall(source) for part in HOLE.split(text))
    return frozenset(part for part in parts if part.isascii() and re.search("[A-Za-z]", part))


def redact(message: str, known: Iterable[str] = ()) -> str:
    """The message with an ellipsis for all but Huiying's own phrases, and these `known` names."""
    phrases = [text for text in own_texts() if " " in text and text in message]
    shown = [False] * len(message)
    for phrase in (*phrases, *known):
        for found in re.finditer(re.escape(phrase) + r"([.,;:](?!\S))?", message):
            shown[found.start() : found.end()] = [True] * len(found[0])
    masked = "".join(
        c if keep or c.isspace() else HIDDEN for c, keep in zip(message, shown, strict=True)
    )
    return " ".join(re.sub(rf"{HIDDEN}[\s{HIDDEN}]*{HIDDEN}", HIDDEN, masked).split())


def redact_table(rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The rows with only their numbers and Huiying's own labels. A column with neither is cut."""

    def is_public(cell: Any) -> bool:
        if isinstance(cell, str):
            return not own_texts().isdisjoint({cell, ORDER.sub("", cell)})
        return isinstance(cell, int | float)

    columns = dict.fromkeys(
        name for row in rows for name, cell in row.items() if is_public(name) and is_public(cell)
    )

    def shown(cell: Any) -> Any:
        return cell if cell is None or is_public(cell) else HIDDEN

    return [{name: shown(row.get(name)) for name in columns} for row in rows if columns]


def cause_of(error: BaseException) -> str:
    """A user's mistake in Huiying's own words or, for a bug, its type and place."""
    if isinstance(known := disk_error(error) or error, UserError):
        cause = redact(str(known))
    else:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}."
    return f"{cause} `huiying status` has the whole message."
