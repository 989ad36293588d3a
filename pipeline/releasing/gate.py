"""The gate: whether a candidate is worse than the live release, on pairs hidden from both."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...storage.cache import File, Output
from ...storage.files import write_json
from ...storage.releases import Release
from ..evaluation.bootstrap import MIN_EXAMPLES, weights
from ..evaluation.recall import DISTRACTORS, line_ups, recalled
from ..runtime.recipe import Recipe
from ..runtime.request import RequestedRun
from ..runtime.run import Progress, Run

if TYPE_CHECKING:
    from ...chat.bot import Bot

NETWORKS = ("retriever", "generator", "ranker")
PAIRS, ANSWERS = "pairs.parquet", "answers.json"
SURE = 97.5  # the percentage of resamples in which the candidate must be worse: a 95% interval
# Resampling the pairs does not show how much two seeds differ. These shares of the live figure
# allow for it in tiny networks, trained on this many pairs. `leeway` narrows them for others.
SLACK, SLACK_PAIRS = {"recall": 0.1, "gain": 0.25}, 2000
LEAST_LEEWAY = 0.2  # a smaller loss is not worth a stale bot
COLLAPSE = 0.2  # the rise in a share of replies that counts as a collapse
CHANCE = 1 / (DISTRACTORS + 1)
SAMPLES = 20
TITLES = {
    "recall": "recall at 1 of 10",
    "gain": "gain",
    "echo": "the share of echoes",
    "top_10": "the share of the 10 commonest replies",
}


@dataclass(frozen=True)
class Comparison:
    faults: list[str]  # why the candidate must not go live
    note: str
    outputs: list[Output] = field(default_factory=list)
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


def compare(run: RequestedRun, live: Release, candidate: Release) -> Comparison:
    valid = live.files["valid.parquet"]
    if (held := pq.read_metadata(valid.checked()).num_rows) < MIN_EXAMPLES:
        note = f"Not compared: the live release has {held} validation pairs, under {MIN_EXAMPLES}."
        return Comparison([], note)
    # With the same scoring function only the stored pairs can be at fault, which is quicker to see.
    rescored = scorer(live) != scorer(candidate)
    # Other networks may have trained on some of these pairs, if the split's settings changed.
    known = trained_on(candidate, valid) if rescored else []
    if (held := held - len(known)) < MIN_EXAMPLES:
        note = "it trained on the live release's validation pairs"
        return Comparison([], f"Not compared: {note}.") if run.by_hand else Comparison([note], "")
    settings = run.settings.operations
    count = min(held, settings.gate_pairs if rescored else settings.refresh_gate_pairs)
    outputs = [answers(run, one, valid, known, count, rescored) for one in (live, candidate)]
    pairs = pq.read_table(outputs[0].file(PAIRS).checked()).to_pydict()
    old, new = (output.json(ANSWERS) for output in outputs)
    rows = judge(pairs["context"], pairs["response"], old, new, leeway(live, candidate))
    faults = [
        f"{row['measure']} went from {row['live']} to {row['candidate']}"
        for row in rows
        if row["verdict"] != "passed"
    ]
    samples = [
        {"query": query, "live": before, "candidate": after}
        for query, before, after in zip(
            pairs["context"], old["replies"], new["replies"], strict=True
        )
    ]
    tables = {"gate": rows, "sample replies": samples[:SAMPLES]}
    return Comparison(faults, f"Compared with {live.id} on {count:,} pairs.", outputs, tables)


def trained_on(release: Release, valid: File) -> list[int]:
    """The rows of `valid` whose threads the release's networks have learnt."""
    pairs = release.files["pairs.parquet"].checked()
    train = pq.read_table(pairs, columns=["thread_id"], filters=[("part", "=", "train")])
    threads = pq.read_table(valid.checked())["thread_id"]
    return np.flatnonzero(pc.is_in(threads, train["thread_id"].combine_chunks())).tolist()


def networks(release: Release) -> list[str]:
    return [release.files[f"{network}/model.safetensors"].digest for network in NETWORKS]


def scorer(release: Release) -> list[str]:
    system = release.description["chat"]["system"]
    return [system, release.files["calibration.json"].digest, *networks(release)]


def leeway(live: Release, candidate: Release) -> float:
    """The share of `SLACK` that the luck of training can explain."""
    if networks(live) == networks(candidate):
        return LEAST_LEEWAY
    # By the live release alone: a candidate earns no leeway by having lost its data.
    if live.description["preset"] == "demo":  # its few steps are the same for any corpus
        return 1
    return max(LEAST_LEEWAY, min(1, (SLACK_PAIRS / live.description["counts"]["train"]) ** 0.5))


def judge(
    queries: list[str],
    references: list[str],
    old: dict[str, Any],
    new: dict[str, Any],
    leeway: float,
) -> list[dict[str, Any]]:
    """A row for each measure, from the live release's answers and the candidate's."""
    from ..evaluation.metrics import statistics

    live, candidate = (
        statistics(queries, one["replies"], references, as_array(one.get("recalled"))).draws
        for one in (old, new)
    )
    rows = []
    for name in filter(live.__contains__, TITLES):
        if name in SLACK:
            harm, allowed = live[name] - candidate[name], leeway * SLACK[name] * abs(live[name][0])
        else:
            harm, allowed = candidate[name] - live[name], COLLAPSE
        rows.append(table_row(TITLES[name], live[name][0], candidate[name][0], harm, allowed))
    if new.get("stored_fit") and old.get("valid_fit"):
        # A system that matches queries to replies can hide for long that its pairs are mixed up.
        usual = float(np.mean(old["valid_fit"]))
        fit = weights(len(new["stored_fit"])) @ new["stored_fit"] / len(new["stored_fit"])
        if usual > 2 * CHANCE:
            title = "the share of stored replies that fit their context"
            rows.append(table_row(title, usual, fit[0], (usual + CHANCE) / 2 - fit, 0))
    return rows


def as_array(values: list[float] | None) -> np.ndarray | None:
    return None if values is None else np.array(values)


def table_row(
    title: str, live: float, candidate: float, harm: np.ndarray, allowed: float
) -> dict[str, Any]:
    """`harm` is measured on the pairs as they stand, and then on each resample."""
    worse = len(harm) > 1 and harm[0] > allowed and np.percentile(harm[1:], 100 - SURE) > 0
    figures = {"live": round(float(live), 3), "candidate": round(float(candidate), 3)}
    return {"measure": title, **figures, "verdict": "worse" if worse else "passed"}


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
