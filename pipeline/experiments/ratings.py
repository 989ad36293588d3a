"""Blind ratings: a shuffled sheet for people to fill in, and the tables that their marks give."""

import random
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...storage.errors import UserError
from ...storage.files import atomic, read_json, value_digest, write_json
from ...text.wording import Wording
from ..corpus.writers import write_rows, write_sheet
from ..evaluation.bootstrap import Estimate, weights
from ..evaluation.catalog import printed
from ..evaluation.sections.scores import arrow
from ..evaluation.sections.section import Row, Section
from ..readers.own_export import guarded
from .agreement import exact_agreement, ordinal_alpha
from .sheets import column, read_records

RATING = (
    "rating 评分: 0 unrelated or broken 无关或不通, 1 passable 尚可, "
    "2 fitting and specific 贴切具体"
)
HEADER = ["query 消息", "reply 回复", RATING, "id"]
MARKS = (0, 1, 2)

Key = dict[str, Any]  # `systems`: the id of each one's reply to each query; and `confidences`


def key_path(sheet: Path) -> Path:
    return sheet.with_suffix(".key.json")


def write_rating_sheet(
    queries: Sequence[str],
    replies: Mapping[str, Sequence[str]],
    confidences: Mapping[str, Sequence[float]],
    sheet: Path,
) -> None:
    """Write the sheet, and beside it the key. A reply that several systems gave is rated once."""
    salt = value_digest([queries, replies])
    rng, rows = random.Random(salt), []

    def id_of(query: str, reply: str) -> str:
        return f"r{value_digest([salt, query, reply])[:12]}"

    for at in rng.sample(range(len(queries)), len(queries)):
        said = sorted({texts[at] for texts in replies.values()})
        rng.shuffle(said)
        rows += [[queries[at], reply, "", id_of(queries[at], reply)] for reply in said]
    systems = {name: [*map(id_of, queries, texts)] for name, texts in replies.items()}
    with atomic(sheet) as scratch:
        if sheet.suffix.lower() == ".xlsx":
            write_sheet([HEADER, *rows], scratch, "ratings")
        else:
            write_rows(([*map(guarded, row)] for row in [HEADER, *rows]), scratch)
        write_json(key_path(sheet), {"systems": systems, "confidences": confidences})


def read_key(path: Path) -> Key:
    try:
        key = read_json(path)
        return {name: dict(key[name]) for name in ("systems", "confidences")}
    except (OSError, ValueError, KeyError, TypeError):
        raise UserError(f"{path} is no key. Name the sheet's .key.json file first.") from None


def read_marks(path: Path, items: Sequence[str]) -> np.ndarray:
    """One rater's mark for each item, or NaN. The rows may be in any order."""
    records, marks = read_records(path), dict.fromkeys(items, np.nan)
    cells = column(records, path, RATING.lower(), "rating")
    for item, cell in zip(column(records, path, "id"), cells, strict=True):
        if item not in marks:
            raise UserError(
                f"{path} has the id '{item:.20}', which the key lacks. Name its own key."
            )
        if mark := unicodedata.normalize("NFKC", cell).strip().removesuffix(".0"):
            if mark not in map(str, MARKS):
                raise UserError(f"{path} rates {item} as '{mark:.20}'. Give 0, 1 or 2, or nothing.")
            marks[item] = int(mark)
    if np.isnan(found := np.array([*marks.values()], float)).all():
        raise UserError(f"{path} has no rating. Fill in its third column.")
    return found


def rating_tables(key: Key, sheets: Sequence[Path]) -> dict[str, Section]:
    """The tables for these sheets, one for each rater. A reply's rating is its raters' mean."""
    items = list(dict.fromkeys(item for ids in key["systems"].values() for item in ids))
    places = {item: at for at, item in enumerate(items)}
    marks = np.array([read_marks(sheet, items) for sheet in sheets])
    given = {name: marks[:, [places[i] for i in ids]] for name, ids in key["systems"].items()}
    whole = np.all([~np.isnan(one).all(axis=0) for one in given.values()], axis=0)
    if not whole.any():
        raise UserError("No query has a rating for each of its replies. Rate more of the sheet.")
    given = {name: one[:, whole] for name, one in given.items()}
    thirds = [
        row
        for name, confidences in key["confidences"].items()
        for row in by_confidence(name, given[name], np.array(confidences)[whole])
    ]
    note = Wording("On the queries whose replies were all rated. Brackets hold 95% intervals.")
    return {
        "ratings": Section(Wording("Ratings"), note, system_rows(given)),
        "agreement": Section(Wording("Agreement between raters"), Wording(), [agreement(marks)]),
        "confidence": Section(Wording("Mean rating by the bot's confidence"), note, thirds),
    }


def mean_of(values: np.ndarray) -> dict[str, Any]:
    """The mean over queries, with its bootstrap interval."""
    return Estimate.of(weights(len(values)) @ values / len(values))._asdict()


def system_rows(given: Mapping[str, np.ndarray]) -> list[Row]:
    first = np.nanmean(next(iter(given.values())), axis=0)
    rows: list[Row] = []
    for name, marks in given.items():
        means, raters = np.nanmean(marks, axis=0), (~np.isnan(marks)).sum(axis=0)
        margin = mean_of(means - first)
        row = {"": name, "Queries": str(len(means)), "Mean": printed(mean_of(means), ".2f")}
        row["Minus the first"] = arrow(margin) + printed(margin, "+.2f") if rows else "–"
        shares = {mark: mean_of((marks == mark).sum(axis=0) / raters) for mark in MARKS}
        rows.append(row | {f"Rated {mark}": printed(s, ".1%") for mark, s in shares.items()})
    return rows


def by_confidence(name: str, marks: np.ndarray, confidences: np.ndarray) -> list[Row]:
    if len(confidences) < 3:
        return []
    thirds = np.array_split(np.nanmean(marks, axis=0)[confidences.argsort(kind="stable")], 3)
    titles = ("Bottom third", "Middle third", "Top third")
    cells = (printed(mean_of(third), ".2f") for third in thirds)
    return [{"": name, **dict(zip(titles, cells, strict=True))}]


def agreement(marks: np.ndarray) -> Row:
    same, alpha = exact_agreement(marks), ordinal_alpha(marks)
    return {
        "Raters": str(len(marks)),
        "Replies rated twice or more": str(((~np.isnan(marks)).sum(axis=0) > 1).sum()),
        "Same mark": "–" if same is None else f"{same:.1%}",
        "Krippendorff's alpha, ordinal": "–" if alpha is None else f"{alpha:.3f}",
    }
