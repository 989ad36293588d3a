"""Accidents to a file that show without asking the bot: lost rows, and replies on wrong rows.

They need no held-out pairs, so they guard a small corpus and curated sheets too.
"""

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .held_out import Contents, spread

LEAST_ROWS = 3  # fewer are an ordinary edit, however small the file
CHECKED_ROWS = 2000
NAMED_FILES = 3


def lost_rows(live: Contents, candidate: Contents, curated: bool, renamed: bool) -> list[str]:
    """A line for each corpus file, or each curated file, that has lost most of its pairs.

    `renamed` says that other files were named by hand. To leave a file out is then no accident,
    but to give a small part of it under another name still is.
    """
    before, after = files_of(live, curated), files_of(candidate, curated)
    changes = {name: (rows, after[name]) for name, rows in before.items() if name in after}
    if gone := [name for name in before if name not in after]:
        old, new = rows_in(before, gone), rows_in(after, [n for n in after if n not in before])
        excerpt = np.isin(candidate.corpus.keys[new], live.corpus.keys[old]).sum() > len(new) / 2
        if excerpt or not renamed:
            changes[listed(gone)] = old, new
    return [
        f"{name} went from {len(old):,} pairs to {len(new):,}"
        for name, (old, new) in changes.items()
        if is_most(len(old) - len(new), len(old))
        and is_most(len(old) - len(new) - moved_away(live, candidate, old, new), len(old))
    ]


def moved_away(live: Contents, candidate: Contents, old: np.ndarray, new: np.ndarray) -> int:
    """How many of a file's `old` rows have since turned up in another file."""
    keys = live.corpus.keys[old]
    was_elsewhere = np.isin(keys, np.delete(live.corpus.keys, old))
    return int((np.isin(keys, np.delete(candidate.corpus.keys, new)) & ~was_elsewhere).sum())


def swapped_replies(live: Contents, candidate: Contents, curated: bool) -> list[str]:
    """A line for each file in which most questions now have the reply of another question.

    That is what comes of sorting or shifting one column of a sheet.
    """
    files = files_of(candidate, curated)
    rows = spread(rows_in(files, list(files)), CHECKED_ROWS)
    changed = changed_replies(live, candidate, rows)
    if len(changed) < LEAST_ROWS:
        return []
    wanted = pc.field("response").isin(list(changed.values()))
    found = pq.read_table(live.paths, columns=["response"], filters=wanted)
    known = set(found["response"].unique().to_pylist())
    swapped = [row for row, reply in changed.items() if reply in known]
    return [
        f"most questions in {name} now have the reply of another row"
        for name, own in files.items()
        if is_most(np.isin(swapped, own).sum(), np.isin(rows, own).sum())
    ]


def changed_replies(live: Contents, candidate: Contents, rows: np.ndarray) -> dict[int, str]:
    """By row, the replies to questions that the live release holds with other replies only."""
    changed = {}
    (replies,) = candidate.corpus.values(rows, "response")
    for row, reply in zip(rows.tolist(), replies, strict=True):
        asking = live.corpus.rows_keyed(candidate.corpus.keys[row])
        if len(asking) and reply not in live.corpus.values(asking, "response")[0]:
            changed[row] = reply
    return changed


def is_most(part: int, whole: int) -> bool:
    return part >= LEAST_ROWS and part > whole / 2


def files_of(contents: Contents, curated: bool) -> dict[str, np.ndarray]:
    return {name: rows for (name, kind), rows in contents.files.items() if kind == curated}


def rows_in(files: dict[str, np.ndarray], names: list[str]) -> np.ndarray:
    return np.concatenate([np.empty(0, np.int64), *(files[name] for name in names)])


def listed(names: list[str]) -> str:
    more = [f"{len(names) - NAMED_FILES:,} more"] if len(names) > NAMED_FILES else []
    return " + ".join([*names[:NAMED_FILES], *more])
