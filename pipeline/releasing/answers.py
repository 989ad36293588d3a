"""Have a release answer held-out pairs for the gate, and cache what it said."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...storage.cache import Output
from ...storage.files import value_digest, write_json
from ...storage.releases import Release
from ..evaluation.recall import line_ups, recalled
from ..runtime.recipe import Recipe
from ..runtime.run import Progress, Run
from .held_out import pairs_at, question_keys, spread

if TYPE_CHECKING:
    from ...chat.bot import Bot

PAIRS, ANSWERS = "pairs.parquet", "answers.json"


@dataclass(frozen=True)
class Answers:
    """A release's replies to some pairs, and whether it put each true reply above nine others.

    A list is empty if that was not asked.
    """

    replies: list[str]
    recalled: list[bool]  # by the whole system
    asked_fit: list[bool]  # by the ranker alone
    stored_fit: list[bool]  # by the ranker alone, among the pairs that the release stores

    @classmethod
    def read(cls, output: Output) -> "Answers":
        return cls(**output.json(ANSWERS))


def ask(run: Run, release: Release, pairs: pa.Table, with_recall: bool) -> Output:
    """The release's `Answers` to these pairs, which are hidden from it.

    They are cached, so today's candidate is not asked again as tomorrow's live release.
    """
    inputs = [release.small_talk, value_digest(pairs.to_pydict()), release.blocked_since()]
    recipe = Recipe("promote", inputs, [with_recall], [__name__])
    return run.cached(recipe, partial(write_answers, release, pairs, with_recall, run.progress))


def write_answers(
    release: Release, pairs: pa.Table, with_recall: bool, progress: Progress, folder: Path
) -> None:
    from ..evaluation.scoring import HeldOut, score_system

    bot = blind_bot(release, pairs)
    pq.write_table(pairs.select(["context", "response"]), folder / PAIRS)
    if with_recall:
        replies, scored = score_system(bot, folder / PAIRS, progress=progress)
        hits = [bool(hit) for hit in scored.means.get("recall", ())]
        answers = Answers([reply.text for reply in replies], hits, [], [])
    else:
        progress(0, f"{release.id} answers {len(pairs):,} queries")
        replies = bot.reply_many(HeldOut.read(folder / PAIRS).queries)
        corpus = bot.assets.corpus
        stored = pairs_at(corpus, spread(np.flatnonzero(~corpus.curated), len(pairs)))
        fits = ranker_hits(bot, pairs), ranker_hits(bot, stored)
        answers = Answers([reply.text for reply in replies], [], *fits)
    write_json(folder / ANSWERS, asdict(answers))


def blind_bot(release: Release, pairs: pa.Table) -> "Bot":
    """The bare system, without these pairs' threads and questions, wherever its split put them."""
    from ...chat.bot import Bot

    bot = Bot.of(release)
    corpus = bot.assets.corpus
    threads = corpus.rows_with("thread_id", pairs["thread_id"].to_pylist())
    return bot.hiding(threads | np.isin(corpus.keys, question_keys(pairs))).for_evaluation()


def ranker_hits(bot: "Bot", pairs: pa.Table) -> list[bool]:
    """For each pair, whether the ranker alone puts its reply above nine others."""
    if (rows := line_ups(pairs["response"].to_pylist())) is None:
        return []
    contexts = bot.assets.ranker.contexts(pairs["context_words"].to_pylist(), bulk=True)
    replies = bot.assets.ranker.replies(pairs["response_words"].to_pylist(), bulk=True)
    return recalled(np.einsum("qd,qnd->qn", contexts, replies[rows])).tolist()
