"""The dear half of an evaluation: every system answers the test pairs, and is measured.

It writes `replies.parquet`, `draws.parquet` (each figure under each resample) and `facts.json`.
"""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from ...chat.bot import BATCH, Bot
from ...chat.networks import Trained
from ...chat.systems import System
from ...chat.threads import in_threads
from ...storage.cache import File
from ...storage.files import write_json
from ...storage.releases import Release
from ..runtime.run import Progress
from .ablations import ABLATIONS, NO_NETWORK
from .bootstrap import Draws, weights
from .controls import control_replies
from .later_turns import history_draws
from .metrics import statistics
from .scoring import HeldOut, score_system

GENERATORS = ("generator", "seq2seq")
TIMED_QUERIES = 36
PAPER_QUERIES = ["你在哪过年", "好马上就回来"]
# What people's own replies can be measured on: against themselves, BLEU would be 100.
WITHOUT_REFERENCE = ("distinct_1", "distinct_2", "echo", "top_10", "length", "empty")


def compare(release: Path, test: File, experiment: bool, progress: Progress, folder: Path) -> None:
    # One bot throughout, so that its generators decode each input once.
    bot = Bot.of(Release.open(release)).for_evaluation()
    pairs = HeldOut.read(test.checked())
    named = bot.systems if experiment else ["default", "paper"]
    systems: dict[str, str | System] = {name: name for name in named}
    if experiment:
        systems |= {"tfidf-top5": NO_NETWORK} | ABLATIONS
    draws: dict[str, Draws] = {}
    rows: list[dict[str, Any]] = []
    sources = {}
    for done, (name, system) in enumerate(systems.items()):
        step = part_of(progress, name, done, len(systems) + 1)
        replies, measured = score_system(bot, test.path, system, step)
        draws[name] = measured.draws
        sources[name] = Counter(reply.source for reply in replies)
        rows += reply_rows(name, pairs, [(r.text, r.source, r.confidence) for r in replies])
    progress(len(systems) / (len(systems) + 1), "controls, perplexity and latency")
    others = control_replies(bot.scope.visible, pairs) | {"people": pairs.references}
    for name, texts in others.items():
        draws[name] = statistics(pairs.queries, texts, pairs.references).draws
        rows += reply_rows(name, pairs, [(text, name, None) for text in texts])
    draws["people"] = {metric: draws["people"][metric] for metric in WITHOUT_REFERENCE}
    answers = {name: bot.reply_many(PAPER_QUERIES, system=name) for name in named}
    facts = {
        "sources": sources,
        "triage": triage_counts(bot, Release.open(release).files["valid.parquet"]),
        "perplexity": {n: perplexity(bot, n, pairs) for n in GENERATORS if bot.assets.has(n)},
        "history": {
            kind: {name: row.tolist() for name, row in found.items()}
            for kind, found in history_draws(bot, test.path).items()
        },
        "paper_examples": {n: {r.query: r.text for r in found} for n, found in answers.items()},
        # Last, since it empties the generators' memory.
        "latency": {name: latency(bot, name, pairs.queries[:TIMED_QUERIES]) for name in named},
        "device": bot.assets.retriever.network.device.type,
        "threads": torch.get_num_threads(),
    }
    write_json(folder / "facts.json", facts)
    pq.write_table(pa.Table.from_pylist(rows), folder / "replies.parquet")
    flat = [
        {"system": name, "metric": metric, "draws": row}
        for name, found in draws.items()
        for metric, row in found.items()
    ]
    pq.write_table(pa.Table.from_pylist(flat), folder / "draws.parquet")
    progress(1, f"{len(draws)} repliers compared")


def triage_counts(bot: Bot, valid: File) -> Counter[str]:
    """How many validation queries each step of triage takes."""
    queries = HeldOut.read(valid.checked()).queries
    outcomes = in_threads(
        lambda at: bot.triage(queries[at], [()] * len(queries[at])), len(queries), BATCH
    )
    return Counter(
        outcome.choice.winner.source if outcome else "small talk" for outcome in outcomes
    )


def part_of(progress: Progress, name: str, done: int, parts: int) -> Progress:
    return lambda share, line: progress((done + share) / parts, f"{name}: {line}")


def reply_rows(
    system: str, pairs: HeldOut, replies: Sequence[tuple[str, str, float | None]]
) -> list[dict[str, Any]]:
    columns = ("system", "example", "query", "reference", "reply", "source", "confidence")
    return [
        dict(zip(columns, (system, at, query, reference, *reply), strict=True))
        for at, (query, reference, reply) in enumerate(zip(*pairs, replies, strict=True))
    ]


def perplexity(bot: Bot, network: str, pairs: HeldOut) -> dict[str, list[float]]:
    """Draws of the real replies' perplexity, after their own query and after another's."""
    queries, references = ([bot.assets.segmenter.cut(text) for text in side] for side in pairs)
    half = len(queries) // 2
    resamples = weights(len(queries))
    found = {}
    for name, contexts in (("right", queries), ("shuffled", queries[half:] + queries[:half])):
        totals, lengths = bot.assets.generator(network).log_likelihoods(contexts, references)
        found[name] = np.exp(-(resamples @ totals) / (resamples @ lengths)).tolist()
    return found


def latency(bot: Bot, system: str, queries: Sequence[str]) -> dict[str, float]:
    """One query at a time, with the networks loaded but none of their results remembered."""
    networks = [part for part in bot.assets.loaded.values() if isinstance(part, Trained)]
    milliseconds = []
    for query in queries:
        for network in networks:
            network.remembered.clear()
        start = time.perf_counter()
        bot.reply(query, system=system)
        milliseconds.append(1000 * (time.perf_counter() - start))
    median, p90 = np.percentile(milliseconds, [50, 90]).tolist()
    return {"median_ms": median, "p90_ms": p90, "queries": len(queries)}
