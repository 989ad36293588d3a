"""The `split` stage: all that needs the whole corpus.

It writes `pairs.parquet` (every pair that the bot will know), `valid.parquet` and `test.parquet`
(the pairs that are scored), and for training `train.parquet` and `stopping.parquet`. Those two
hold words only, so that training depends on nothing else.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..settings import Settings
from ..storage.cache import File, Recipe
from ..storage.errors import UserError
from ..storage.files import write_json
from ..storage.pairs import SEGMENTED_SCHEMA, thread_id_of
from .clean import examples, tally
from .dedupe import duplicate_reasons
from .leaks import leak_kinds
from .run import Result, Role, Run

MIN_PAIRS = 20
SMALL_CORPUS = 2000
MAX_SCORED = 2000
WORDS = ["context_words", "response_words"]


def split(run: Run, segment: Result) -> Result:
    settings = run.settings
    recipe = Recipe(
        "split",
        inputs={role: [f.digest for f in files] for role, files in segment.shards.items() if files},
        settings=[
            settings.dedupe.model_dump(),
            settings.split.model_dump(exclude={"valid", "test"}),
        ],
        modules=[
            "pipeline/split.py",
            "pipeline/dedupe.py",
            "pipeline/leaks.py",
            "text/normalize.py",
        ],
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


def write_split(shards: Mapping[Role, Sequence[File]], settings: Settings, folder: Path) -> None:
    corpus, curated = (read_role(shards, role) for role in ("corpus", "curated"))
    reasons = duplicate_reasons(texts(corpus), settings.dedupe).to_numpy()
    fates = texts(corpus).groupby(np.where(reasons == "", "kept", reasons))
    funnel = {name: {"pairs": len(rows), "examples": examples(rows)} for name, rows in fates}
    write_json(folder / "funnel.json", {"reason": funnel})
    # Curated rows come first: a context's first reply is the one that is served.
    pairs = pa.concat_tables([curated, corpus.filter(pa.array(reasons == "", pa.bool_()))])
    if len(pairs) < MIN_PAIRS:
        raise UserError(
            f"Only {len(pairs)} pairs are left after cleaning, and a bot needs {MIN_PAIRS}. "
            "Add pairs, or see what was dropped with `huiying pairs --dropped FILE`."
        )
    is_curated = np.arange(len(pairs)) < len(curated)
    parts = assign_parts(pairs, is_curated, shards, settings)
    train = pairs.filter(parts == "train")
    counts = {
        "pairs": len(pairs),
        "curated": len(curated),
        "train": len(train),
        "dropped": dict(Counter(reasons[reasons != ""]).most_common()),
    }
    seen, own = texts(train), texts(pairs.filter(parts == "curated"))
    roles: list[Role] = ["valid", "test"]
    for role in roles:
        held_out = read_role(shards, role) if shards.get(role) else pairs.filter(parts == role)
        if role == "valid":
            stopping = scored(held_out, seen)[0].select(WORDS)
            pq.write_table(stopping, folder / "stopping.parquet")
        table, counts[role] = scored(held_out, pd.concat([seen, own]))
        pq.write_table(table, folder / f"{role}.parquet")
        # The bot is tuned on the validation pairs, so they can give test pairs away too.
        seen = pd.concat([seen, texts(table)])
    pq.write_table(train.select(WORDS).combine_chunks(), folder / "train.parquet")
    pairs = pairs.append_column("part", pa.array(parts)).append_column("curated", [is_curated])
    pq.write_table(pairs.combine_chunks(), folder / "pairs.parquet")
    write_json(folder / "counts.json", counts)


def assign_parts(
    pairs: pa.Table, curated: np.ndarray, shards: Mapping[Role, Sequence[File]], settings: Settings
) -> np.ndarray:
    """Each thread has a fixed place between 0 and 100, so a growing corpus moves no pair."""
    places = np.array([place(thread) for thread in pairs["thread_id"].to_pylist()])
    parts = np.full(len(pairs), "train", dtype=object)
    if not shards.get("test"):
        parts[places < settings.split.test_percent] = "test"
    if not shards.get("valid"):
        parts[places >= 100 - settings.split.valid_percent] = "valid"
    # Where there is enough else to learn from, editing a curated answer retrains nothing.
    parts[curated] = "curated" if (~curated).sum() >= SMALL_CORPUS else "train"
    if len(pairs) < SMALL_CORPUS or (parts == "train").sum() < MIN_PAIRS:
        parts[:] = "train"
    return parts


def place(name: str) -> float:
    return int(thread_id_of(name), 16) / 2**64 * 100


def scored(held_out: pa.Table, seen: pd.DataFrame) -> tuple[pa.Table, dict[str, int]]:
    """Keep one pair per context, none that training gives away, and at most `MAX_SCORED`."""
    frame = texts(held_out).drop_duplicates("context")
    if len(frame) > MAX_SCORED:  # chosen by hash, so that the choice barely moves as data grows
        frame = frame.loc[frame.context.map(lambda c: place(c + "\n")).nsmallest(MAX_SCORED).index]
    frame = frame.sort_index()
    leaks = np.array(leak_kinds(frame, seen) if len(frame) else [], dtype=str)
    kept = held_out.take(pa.array(frame.index[leaks == ""], pa.int64()))
    return kept.combine_chunks(), {
        "held_out": len(held_out),
        "exact_leaks": int((leaks == "exact").sum()),
        "near_leaks": int((leaks == "near").sum()),
        "scored": len(kept),
    }


def read_role(shards: Mapping[Role, Sequence[File]], role: Role) -> pa.Table:
    tables = [pq.read_table(f.checked(), schema=SEGMENTED_SCHEMA) for f in shards.get(role, ())]
    return pa.concat_tables([SEGMENTED_SCHEMA.empty_table(), *tables])


def texts(table: pa.Table) -> pd.DataFrame:
    return table.select(["context", "response", "source", "thread_id"]).to_pandas()


def word_lists(file: File, columns: Sequence[str] = WORDS) -> Iterator[list[str]]:
    """The segmented texts of a split file, a column after another."""
    parquet = pq.ParquetFile(file.checked())
    for column in columns:
        for batch in parquet.iter_batches(columns=[column]):
            yield from batch[column].to_pylist()
