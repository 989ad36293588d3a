"""Have a system answer held-out pairs, and score it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from ...chat.bot import Bot
from ...chat.query import MAX_QUERY
from ...chat.systems import System
from ...chat.turn import Reply
from ..runtime.run import Progress
from .metrics import Statistics, statistics
from .recall import line_ups, recalled

CHUNK = 512  # queries between reports of progress


class HeldOut(NamedTuple):
    queries: list[str]
    references: list[str]

    @classmethod
    def read(cls, path: Path) -> "HeldOut":
        table = pq.read_table(path, columns=["context", "response"])
        queries = [context[:MAX_QUERY] for context in table["context"].to_pylist()]
        return cls(queries, table["response"].to_pylist())


class Scored(NamedTuple):
    replies: list[Reply]
    statistics: Statistics


def score_system(
    bot: Bot,
    pairs: Path,
    system: str | System | None = None,
    progress: Progress = lambda share, line: None,
) -> Scored:
    """Score a system on a Parquet file of one or more pairs.

    The release's held-out rows are hidden, beside any that `bot` hides already.
    """
    queries, references = HeldOut.read(pairs)
    hidden = ~bot.scope.visible.rows | bot.assets.corpus.rows_with("part", ["valid", "test"])
    bot = bot.for_evaluation()
    rows = line_ups(references)
    replies: list[Reply] = []
    scores = []
    for start in range(0, len(queries), CHUNK):
        progress(start / len(queries), f"{start:,} of {len(queries):,} queries")
        batch = queries[start : start + CHUNK]
        replies += bot.reply_many(batch, system=system)
        if rows is not None:
            given = [[references[row] for row in ten] for ten in rows[start : start + CHUNK]]
            rated = bot.rate(batch, given, system)
            scores += [[c.score for c in ten] for ten in rated]
    check_hidden(replies, hidden)
    hits = None if rows is None else recalled(np.array(scores))
    return Scored(replies, statistics(queries, [r.text for r in replies], references, hits))


def check_hidden(replies: Sequence[Reply], hidden: np.ndarray) -> None:
    for reply in replies:
        for candidate in reply.candidates:
            if candidate.row is not None and hidden[candidate.row]:
                raise RuntimeError(
                    f"The system '{reply.system}' offered the held-out row {candidate.row}, so its "
                    "scores would be false. Every candidate source must obey `scope.visible`."
                )
