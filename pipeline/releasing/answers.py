"""Have a release answer held-out pairs for the gate, and cache what it said."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...storage.cache import File, Output
from ...storage.files import write_json
from ...storage.releases import Release
from ..evaluation.recall import line_ups, recalled
from ..runtime.recipe import Recipe
from ..runtime.run import Progress, Run

if TYPE_CHECKING:
    from ...chat.bot import Bot

PAIRS, ANSWERS = "pairs.parquet", "answers.json"


def answers(
    run: Run, release: Release, valid: File, known: list[int], count: int, rescored: bool
) -> Output:
    """Cached by release, so today's candidate is not asked again as tomorrow's live release."""
    inputs: list[Any] = [{name: file.digest for name, file in release.files.items()}, valid.digest]
    inputs.append(release.blocked_since())
    recipe = Recipe("promote", inputs, [known, count, rescored], [__name__])
    return run.cached(
        recipe, partial(write_answers, release, valid, known, count, rescored, run.progress)
    )


def write_answers(
    release: Release,
    valid: File,
    known: list[int],
    count: int,
    rescored: bool,
    progress: Progress,
    folder: Path,
) -> None:
    from ..evaluation.scoring import HeldOut, score_system

    table = pq.read_table(valid.checked())
    unknown = table.take(np.delete(np.arange(len(table)), known))
    bot, asked = blind_bot(release, table), spread(unknown, count)
    pq.write_table(asked.select(["context", "response"]), folder / PAIRS)
    found: dict[str, Any]
    if rescored:
        replies, scored = score_system(bot, folder / PAIRS, progress=progress)
        found = {"recalled": scored.means["recall"].tolist()} if "recall" in scored.means else {}
    else:
        progress(0, f"{release.id} answers {count:,} queries")
        replies = bot.reply_many(HeldOut.read(folder / PAIRS).queries)
        corpus, names = bot.assets.corpus, ["response", "context_words", "response_words"]
        rows = spread(pa.table({"row": np.flatnonzero(~corpus.curated)}), count)["row"].to_numpy()
        stored = pa.table(corpus.values(rows, *names), names)
        found = {"valid_fit": fits(bot, asked), "stored_fit": fits(bot, stored)}
    write_json(folder / ANSWERS, found | {"replies": [reply.text for reply in replies]})


def blind_bot(release: Release, valid: pa.Table) -> "Bot":
    """The release without these pairs' threads and questions, wherever its own split put them."""
    from ...chat.bot import Bot
    from ...chat.corpus import question_key

    bot = Bot.of(release).for_evaluation()
    corpus = bot.assets.corpus
    keys = np.array([question_key(text) for text in valid["context"].to_pylist()], np.uint64)
    threads = corpus.rows_with("thread_id", valid["thread_id"].to_pylist())
    return bot.hiding(threads | np.isin(corpus.keys, keys))


def spread(table: pa.Table, count: int) -> pa.Table:
    return table.take(np.linspace(0, len(table) - 1, min(count, len(table)), dtype=np.int64))


def fits(bot: "Bot", pairs: pa.Table) -> list[bool]:
    """For each pair, whether the ranker alone puts its reply above nine others."""
    if (rows := line_ups(pairs["response"].to_pylist())) is None:
        return []
    contexts = bot.assets.ranker.contexts(pairs["context_words"].to_pylist(), bulk=True)
    replies = bot.assets.ranker.replies(pairs["response_words"].to_pylist(), bulk=True)
    return recalled(np.einsum("qd,qnd->qn", contexts, replies[rows])).tolist()
