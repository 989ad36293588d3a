"""Keep personal data out of the shards that `read` stores.

A text that could hold any is rewritten as it is read, just as `clean` would rewrite it. Rewriting
twice changes nothing more, so `clean` gives the same pairs once told which rules fired.
"""

from collections.abc import Sequence
from functools import lru_cache

import pyarrow as pa

from ...settings.clean import CleanSettings
from ...storage.pairs import READ_SCHEMA, Pair, pairs_table
from ...text.normalize import RULES, normalize, rewrite
from ...text.personal import may_hold_personal_data


def rules_off(settings: CleanSettings) -> frozenset[str] | None:
    """The rewriting rules that are switched off, or None if personal data is to stay."""
    return frozenset(RULES.keys() & settings.switched_off) if settings.personal_data else None


def redacted_table(pairs: Sequence[Pair], off: frozenset[str]) -> pa.Table:
    table = pairs_table(pairs)
    columns = {name: table[name] for name in table.column_names}
    for side in ("context", "response"):
        texts, rules = zip(*(redact(getattr(pair, side), off) for pair in pairs), strict=True)
        columns |= {side: texts, f"{side}_rules": rules}
    columns["history"] = [[redact(turn, off)[0] for turn in pair.history] for pair in pairs]
    return pa.table(columns, schema=READ_SCHEMA)


@lru_cache(2**12)  # a post comes back with each of its comments
def redact(raw: str, off: frozenset[str]) -> tuple[str, Sequence[str]]:
    """The text to store, and the rules that have changed it."""
    if not may_hold_personal_data(raw):
        return raw, ()
    text, rules = rewrite(raw, off)
    return text or remains(raw, rules, off), sorted(rules)


def remains(raw: str, rules: frozenset[str], off: frozenset[str]) -> str:
    """What stands for an emptied text among the rejects, so that people see why it went."""
    hidden = "personal_data" in rules  # its digits may be parted by the codes left in
    return "" if hidden else normalize(raw, off | {"emoticons"})
