"""The cleaning rules that need the whole corpus. They compare keys, never texts."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from ...settings.clean import DedupeSettings
from .keys import read_key

REASONS = ("kept", "duplicate", "near_duplicate", "context_cap", "flooding_reply")
KEPT = 0
PARTITION_ROWS = 500_000  # about this many are sorted at a time
MIX = np.uint64(0x9E3779B97F4A7C15)  # odd, and so loses nothing of a key that it multiplies


def reason_codes(shards: Sequence[Path], settings: DedupeSettings) -> list[np.ndarray]:
    """Per shard and row, a place in `REASONS`. Each rule sees only the rows that are still kept."""
    sizes = [pq.read_metadata(path).num_rows for path in shards]
    codes = np.full(sum(sizes), KEPT, np.int8)
    copies = max(settings.max_reply_copies, int(settings.max_reply_share * len(codes)))
    floods = settings.max_reply_copies and len(codes) >= settings.large_corpus
    # The keys that make rows a group, and how many rows of a group stay (0 for all).
    rules = {
        "duplicate": (["context_key", "response_key"], int(settings.duplicate)),
        "near_duplicate": (["near_context_key", "near_response_key"], int(settings.near_duplicate)),
        "context_cap": (["near_context_key"], settings.max_per_context),
        "flooding_reply": (["near_response_key"], copies if floods else 0),
    }
    for reason, (keys, limit) in rules.items():
        if limit:
            groups = np.zeros(len(codes), np.uint64)
            for name in keys:
                groups *= MIX
                groups += read_key(shards, name)
            codes[over_limit(groups, codes == KEPT, limit)] = REASONS.index(reason)
    return np.split(codes, np.cumsum(sizes, dtype=int))[:-1]


def over_limit(groups: np.ndarray, counted: np.ndarray, limit: int) -> np.ndarray:
    """Which counted rows come after `limit` others of their group."""
    over = np.zeros(len(groups), bool)
    count = len(groups) // PARTITION_ROWS + 1
    partitions = groups.astype(np.uint16) % count  # a group lies within one
    for partition in range(count):
        rows = np.flatnonzero((partitions == partition) & counted)
        rows = rows[np.argsort(groups[rows], kind="stable")]
        ordered = groups[rows]
        over[rows[limit:]] = ordered[limit:] == ordered[:-limit]
    return over


def count_reasons(codes: Sequence[np.ndarray]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for shard_codes in codes:
        counts += Counter(dict(zip(REASONS, np.bincount(shard_codes).tolist(), strict=False)))
    return counts
