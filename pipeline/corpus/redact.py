"""Keep personal data out of the shards that `read` stores.

A text that could hold any is rewritten as it is read, just as `clean` would rewrite it. `clean`
is told so, and which rules fired, and therefore gives the same pairs and counts.
"""

from collections.abc import Sequence
from functools import lru_cache

import pyarrow as pa

from ...settings.clean import CleanSettings
from ...storage.pairs import READ_SCHEMA, Pair
from ...text.normalize import RULES, normalize, rewrite
from ...text.personal import may_hold_personal_data

FINAL = "final"  # stands among the rules of a text that `clean` need not rewrite again


def rules_off(settings: CleanSettings) -> frozenset[str] | None:
    """The rewriting rules that are switched off, or None if personal data is to stay."""
    return frozenset(RULES.keys() & settings.switched_off) if settings.personal_data else None


def redacted_table(pairs: Sequence[Pair], off: frozenset[str]) -> pa.Table:
    columns = dict(zip(Pair._fields, zip(*pairs, strict=True), strict=True))
    for side in ("context", "response"):
        done = [redact(text, off) for text in columns[side]]
        columns[side], columns[f"{side}_rules"] = zip(*done, strict=True)
    columns["history"] = tuple(
        turns and [redact(turn, off)[0] for turn in turns] for turns in columns["history"]
    )
    return pa.table(columns, schema=READ_SCHEMA)


@lru_cache(2**16)  # a post comes back with each of its comments
def redact(raw: str, off: frozenset[str]) -> tuple[str, str]:
    """The text to store, and the names of the rules that have changed it."""
    if not may_hold_personal_data(raw):
        return raw, ""
    text, rules = rewrite(raw, off)
    if not text:
        return remains(raw, rules, off), " ".join(sorted(rules))
    return text, " ".join([*sorted(rules), FINAL])


def remains(raw: str, rules: frozenset[str], off: frozenset[str]) -> str:
    """What stands for an emptied text among the rejects, so that people see why it went."""
    hidden = "personal_data" in rules  # its digits may be parted by the codes left in
    return "" if hidden else normalize(raw, off | {"emoticons"})
