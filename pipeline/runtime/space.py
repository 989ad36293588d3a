"""Refuse a run that cannot fit on the disk, before it trains.

Every figure is a floor, and whatever a stage already holds counts as reusable, so that a run
which might fit is never refused.
"""

import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from ...settings import Settings
from ...storage.errors import UserError
from ...storage.files import read_json, size_of
from ..corpus.keys import read_key
from .run import Result, Run

FLOAT = 4
TRAINING_COPIES = 3  # of the weights, in a checkpoint: AdamW keeps two more numbers for each
NETWORKS = ("generator", "ranker")


def check_shards_fit(run: Run, stage: str, before: Result) -> None:
    """`clean` keeps its rejects too, and `segment` adds the words to every text."""
    shards = {file.digest: file.path for file in before.shards.get("corpus", ())}
    check_fit(run, {stage: sum(map(size_of, shards.values())) // 2})


def check_bot_fits(
    run: Run, stages: Collection[str], results: Mapping[str, Result], base: Path | None
) -> None:
    """After `split`. `base` is the ranker's base model."""
    split, settings = results["split"].output, run.settings
    weights = {n: size for n, size in weight_bytes(settings, base).items() if n in stages}
    texts, pairs = size_of(split.path / "pairs.parquet") // 2, split.json("counts.json")["pairs"]

    def floors(contexts: int, replies: int) -> dict[str, int]:
        per_context = settings.ranker.dimensions + 2 * settings.retriever.hidden
        index = texts + contexts * per_context + replies * settings.ranker.dimensions  # int8
        later = {"index": index, "release": index + sum(weights.values()) // FLOAT}
        return weights | {stage: size for stage, size in later.items() if stage in stages}

    if shortfall(run, floors(pairs, pairs)) > 0:  # only now is it worth counting distinct texts
        shards = [file.path for file in results["segment"].shards["corpus"]]
        keys = (read_key(shards, f"near_{side}_key") for side in ("context", "response"))
        check_fit(run, floors(*(min(pairs, len(np.unique(key))) for key in keys)))


def weight_bytes(settings: Settings, base: Path | None) -> dict[str, int]:
    """Of the attention and feed-forward layers alone."""

    def stack(layers: int, width: int, feed_forward: int) -> int:
        return FLOAT * layers * width * (4 * width + 2 * feed_forward)

    generator, ranker = settings.generator, settings.ranker
    shape = ranker.layers, ranker.width, ranker.feed_forward
    if base:
        bert = read_json(base / "config.json")
        sizes = (bert.get(name, 0) for name in ("hidden_size", "intermediate_size"))
        shape = min(ranker.layers, bert.get("num_hidden_layers", 0)), next(sizes), next(sizes)
    return {
        "generator": 2 * stack(generator.layers, generator.width, generator.feed_forward),
        "ranker": stack(*shape),
    }


def shortfall(run: Run, floors: Mapping[str, int]) -> int:
    """The bytes that are lacking, given the least that each stage will hold."""
    held = {stage: size_of(run.workspace.stage(stage)) for stage in floors}
    at_end = sum(max(0, floors[stage] - held[stage]) for stage in floors)
    untrained = [stage for stage in NETWORKS if stage in floors and held[stage] < floors[stage]]
    training = [TRAINING_COPIES * floors[stage] - held[stage] for stage in untrained]
    return max([at_end, *training]) - shutil.disk_usage(run.workspace.root).free


def check_fit(run: Run, floors: Mapping[str, int]) -> None:
    if (lacking := shortfall(run, floors)) > 0:
        raise UserError(
            f"The disk of {run.workspace.root} is at least {-(-lacking // 10**6):,} MB too small "
            "for this run. Free some space, as `huiying gc` does, or move the workspace to a "
            "larger disk. What is done so far is kept."
        )
