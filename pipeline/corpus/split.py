"""The `split` stage: all that needs the whole corpus.

It writes `pairs.parquet` (every pair that the bot will know), `valid.parquet` and `test.parquet`
(the pairs that are scored), and for training `train.parquet` and `stopping.parquet`. Those two
hold only words and earlier turns, so that training depends on nothing else. `words.parquet`
counts the words of `train.parquet`. Only a few numbers per row are held for the whole corpus; texts
pass through a shard at a time.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...settings import Settings
from ...storage.cache import File
from ...storage.errors import UserError
from ...storage.files import write_json
from ...storage.pairs import KEYED_SCHEMA, SEGMENTED_SCHEMA, group_writer
from ..runtime.recipe import Recipe
from ..runtime.run import Result, Role, Run
from .clean import EXAMPLES, examples, tally
from .dedupe import KEPT, REASONS, count_reasons, reason_codes
from .keys import hashes, read_key
from .leaks import AUDITED, EXACT, NEAR, NO_LEAK, leak_kinds
from .words import WORDS, count_words, save_counts

MIN_PAIRS = 20
SMALL_CORPUS = 2000
MAX_SCORED = 2000
PARTS = ("train", "valid", "test", "curated")
TRAIN, VALID, TEST, CURATED = range(len(PARTS))
DROPPED = -1
PAIRS_SCHEMA = pa.schema([*SEGMENTED_SCHEMA, ("part", pa.string()), ("curated", pa.bool_())])
TRAIN_SCHEMA = pa.schema(map(SEGMENTED_SCHEMA.field, [*WORDS, "history"]))


class Shard(NamedTuple):
    path: Path
    parts: np.ndarray  # per row, a place in `PARTS` or `DROPPED`
    curated: bool


def split(run: Run, segment: Result) -> Result:
    settings = run.settings
    recipe = Recipe(
        "split",
        inputs={role: [f.digest for f in files] for role, files in segment.shards.items() if files},
        settings=[
            settings.dedupe.model_dump(),
            settings.split.model_dump(exclude={"valid", "test"}),
        ],
        modules=[__name__],
    )
    output = run.cached(recipe, partial(write_split, segment.shards, settings))
    counts = output.json("counts.json")
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in counts["dropped"].items())
    summary = (
        f"{counts['pairs']:,} pairs (dropped: {dropped or 'none'}); {counts['train']:,} to train "
        f"on, {counts['valid']['scored']:,} to validate, {counts['test']['scored']:,} to test"
    )
    funnel = tally([output.json("funnel.json")], "reason", ["kept"])
    return Result.of(output, summary=summary, tables={"funnel": funnel})


def is_small(split: Result) -> bool:
    return split.output.json("counts.json")["pairs"] < SMALL_CORPUS


def write_split(files: Mapping[Role, Sequence[File]], settings: Settings, folder: Path) -> None:
    paths: dict[Role, list[Path]] = defaultdict(list)
    paths |= {role: [file.checked() for file in given] for role, given in files.items()}
    codes = reason_codes(paths["corpus"], settings.dedupe)
    write_json(folder / "funnel.json", {"reason": funnel_of(paths["corpus"], codes)})
    shards = assign_parts(paths, codes, settings)
    counts = count_pairs(shards, codes)
    held_out = write_rows(shards, folder)
    for part, given in ((VALID, paths["valid"]), (TEST, paths["test"])):
        for path in given:
            held_out[part].add(pq.read_table(path))
    counts |= write_scored(held_out, shards, folder)
    write_json(folder / "counts.json", counts)


def count_pairs(shards: Sequence[Shard], codes: Sequence[np.ndarray]) -> dict[str, Any]:
    """How many pairs are kept and dropped. Too few for a bot are refused."""
    counts: dict[str, Any] = {
        "pairs": sum(int((shard.parts != DROPPED).sum()) for shard in shards),
        "curated": sum(len(shard.parts) for shard in shards if shard.curated),
        "train": count_in(shards, TRAIN),
        "dropped": {name: n for name, n in count_reasons(codes).most_common() if name != "kept"},
    }
    if counts["pairs"] < MIN_PAIRS and not counts["curated"]:
        raise UserError(
            f"Only {counts['pairs']} pairs are left after cleaning, and a bot needs {MIN_PAIRS}. "
            "Add pairs, or see what was dropped with `huiying pairs --dropped FILE`. "
            "If they are your own answers, name their file with --curated."
        )
    return counts


def funnel_of(paths: Sequence[Path], codes: Sequence[np.ndarray]) -> dict[str, Any]:
    shown: dict[str, list[str]] = defaultdict(list)
    for path, shard_codes in zip(paths, codes, strict=True):
        for code in np.unique(shard_codes):
            if wanted := EXAMPLES - len(shown[REASONS[code]]):
                rows = pq.read_table(path, columns=["context", "response"]).filter(
                    shard_codes == code
                )
                shown[REASONS[code]] += examples(rows[:wanted].to_pandas())
    counts = count_reasons(codes)
    return {name: {"pairs": counts[name], "examples": shown[name]} for name in sorted(shown)}


def assign_parts(
    paths: Mapping[Role, Sequence[Path]], codes: Sequence[np.ndarray], settings: Settings
) -> list[Shard]:
    """Each thread has a fixed place between 0 and 100, so a growing corpus moves no pair."""
    corpus = []
    for path, shard_codes in zip(paths["corpus"], codes, strict=True):
        places = read_key([path], "thread_key") / 2.0**64 * 100
        parts = np.full(len(shard_codes), TRAIN, np.int8)
        if not paths["test"]:
            parts[places < settings.split.test_percent] = TEST
        if not paths["valid"]:
            parts[places >= 100 - settings.split.valid_percent] = VALID
        parts[shard_codes != KEPT] = DROPPED
        corpus.append(Shard(path, parts, curated=False))
    sizes = {path: pq.read_metadata(path).num_rows for path in paths["curated"]}
    kept = count_reasons(codes)["kept"]
    if kept + sum(sizes.values()) < SMALL_CORPUS or count_in(corpus, TRAIN) < MIN_PAIRS:
        for shard in corpus:
            shard.parts[shard.parts != DROPPED] = TRAIN
    # Networks learn curated rows only for want of others: a generator would garble the answers.
    part = CURATED if kept >= MIN_PAIRS else TRAIN
    curated = [Shard(path, np.full(sizes[path], part, np.int8), True) for path in paths["curated"]]
    return curated + corpus  # a context's first reply is the one that is served


def count_in(shards: Iterable[Shard], part: int) -> int:
    return sum(int((shard.parts == part).sum()) for shard in shards)


class HeldOut:
    """The first pair of each context among the rows added, and at most `MAX_SCORED` of them."""

    def __init__(self) -> None:
        self.count = 0
        self.rows = KEYED_SCHEMA.empty_table()
        self.lots = np.empty(0, np.uint64)

    def add(self, rows: pa.Table) -> None:
        # Chosen by hash, so that the choice barely moves as data grows.
        new = hashes(f"{context}\n" for context in rows["context"].to_pylist())
        lots = np.concatenate([self.lots, new])
        chosen = np.sort(np.unique(lots, return_index=True)[1][:MAX_SCORED])
        self.count += len(rows)
        self.rows, self.lots = pa.concat_tables([self.rows, rows]).take(chosen), lots[chosen]


def write_rows(shards: Sequence[Shard], folder: Path) -> dict[int, HeldOut]:
    """Write the files that grow with the corpus, and collect the pairs that could be scored."""
    held_out = {VALID: HeldOut(), TEST: HeldOut()}
    with (
        group_writer(folder / "pairs.parquet", PAIRS_SCHEMA) as add_pairs,
        group_writer(folder / "train.parquet", TRAIN_SCHEMA) as add_training,
    ):
        for path, parts, curated in shards:
            rows, stays = pq.read_table(path, schema=KEYED_SCHEMA), parts != DROPPED
            kept = rows.filter(stays).append_column("part", pa.array(PARTS).take(parts[stays]))
            add_pairs(kept.append_column("curated", pa.repeat(curated, len(kept))))
            add_training(rows.select(TRAIN_SCHEMA.names).filter(parts == TRAIN))
            for part, held in held_out.items():
                held.add(rows.filter(parts == part))
    save_counts(count_words(folder / "train.parquet"), folder / "words.parquet")
    return held_out


def write_scored(
    held_out: Mapping[int, HeldOut], shards: Sequence[Shard], folder: Path
) -> dict[str, Any]:
    """Write the held-out pairs that nothing gives away, and return their counts."""
    valid, test = held_out[VALID].rows, held_out[TEST].rows
    both = pa.concat_tables([valid, test])
    trained = leak_kinds(both, rows_of(shards, TRAIN))
    known = np.maximum(trained, leak_kinds(both, rows_of(shards, CURATED)))
    stopping = valid.filter(trained[: len(valid)] == NO_LEAK).select(TRAIN_SCHEMA.names)
    pq.write_table(stopping.combine_chunks(), folder / "stopping.parquet")
    kinds = {VALID: known[: len(valid)]}
    # The bot is tuned on the validation pairs, so they can give test pairs away too.
    tuned = leak_kinds(test, [valid.filter(kinds[VALID] == NO_LEAK)])
    kinds[TEST] = np.maximum(known[len(valid) :], tuned)
    counts = {}
    for part, held in held_out.items():
        scored = held.rows.filter(kinds[part] == NO_LEAK).select(SEGMENTED_SCHEMA.names)
        pq.write_table(scored.combine_chunks(), folder / f"{PARTS[part]}.parquet")
        counts[PARTS[part]] = {
            "held_out": held.count,
            "exact_leaks": int((kinds[part] == EXACT).sum()),
            "near_leaks": int((kinds[part] == NEAR).sum()),
            "scored": len(scored),
        }
    return counts


def rows_of(shards: Sequence[Shard], part: int) -> Iterator[pa.Table]:
    for shard in shards:
        if (wanted := shard.parts == part).any():
            yield pq.read_table(shard.path, columns=AUDITED).filter(wanted)
