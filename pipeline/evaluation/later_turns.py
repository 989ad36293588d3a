"""What the conversation is worth: recall on held-out pairs, with and without earlier turns."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from ...chat.bot import Bot
from .bootstrap import MIN_EXAMPLES, Draws, weights
from .recall import line_ups, recalled

Histories = Sequence[Sequence[str]]
MOST_CHANGES = 500


def history_draws(bot: Bot, pairs: Path) -> dict[str, Draws]:
    """The recall of `default` on each kind of turn of which the file has enough.

    `later` turns get their own history. `opening` turns get another's, as after a change of topic.
    """
    rows = pq.read_table(pairs, columns=["context", "response", "history"]).to_pylist()
    later = [row for row in rows if row["history"]]
    opening = [row for row in rows if not row["history"]][: min(len(later), MOST_CHANGES)]
    own = [row["history"] for row in later]
    found = {}
    for kind, asked, histories in (("later", later, own), ("opening", opening, own[::-1])):
        queries, references = ([row[side] for row in asked] for side in ("context", "response"))
        if len(asked) >= MIN_EXAMPLES and (lined := line_ups(references)) is not None:
            given = [[references[at] for at in ten] for ten in lined]
            alone = recall_draws(bot, queries, given, None)
            after = recall_draws(bot, queries, given, histories[: len(asked)])
            found[kind] = {"without": alone, "with": after, "difference": after - alone}
    return found


def recall_draws(
    bot: Bot, queries: Sequence[str], given: Sequence[Sequence[str]], histories: Histories | None
) -> np.ndarray:
    rated = bot.rate(queries, given, "default", histories)
    hits = recalled(np.array([[reply.score for reply in ten] for ten in rated]))
    return weights(len(hits)) @ hits / len(hits)
