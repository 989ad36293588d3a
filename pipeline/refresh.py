"""The stages in which a refresh differs from a full run: it keeps the live release's networks."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..storage.cache import File, Output, Recipe
from ..storage.files import write_json
from ..storage.releases import DESCRIPTION, Release
from . import index as indexing
from . import split as splitting
from .release import DICTIONARY, assemble, describe, release_files
from .request import RequestedRun
from .run import Result, Run

HELD_OUT = ("valid", "test")


def split(run: RequestedRun, segment: Result) -> Result:
    """Only threads that the live release holds out are sure to be unknown to its networks."""
    live, whole = run.kept(), splitting.split(run, segment).output
    files = (whole.file("pairs.parquet"), live.files["pairs.parquet"], live.files["valid.parquet"])
    counts = whole.json("counts.json") | {p: live.description["counts"][p] for p in HELD_OUT}
    inputs = [[file.digest for file in files], counts]
    recipe = Recipe("split", inputs, modules=["pipeline/refresh.py"])
    output = run.cached(recipe, partial(write_split, *files, counts))
    change = counts["pairs"] - live.description["counts"]["pairs"]
    summary = f"{counts['pairs']:,} pairs, {change:+,} against the live release"
    return Result(output.path, output.cached, summary, [whole, output])


def write_split(new: File, old: File, valid: File, counts: dict[str, Any], folder: Path) -> None:
    pairs = pq.read_table(new.checked())
    before = pq.read_table(old.checked(), filters=[("part", "in", HELD_OUT)]).to_pydict()
    held = dict.fromkeys(pq.read_table(valid.checked())["thread_id"].to_pylist(), "valid")
    held |= zip(before["thread_id"], before["part"], strict=True)
    rows = zip(*(pairs[name].to_pylist() for name in ("thread_id", "part", "curated")), strict=True)
    parts = [part if curated else held.get(thread, "train") for thread, part, curated in rows]
    pairs = pairs.set_column(pairs.column_names.index("part"), "part", pa.array(parts))
    shutil.copyfile(valid.checked(), folder / "valid.parquet")
    write_pairs(pairs, counts, folder)


def write_pairs(pairs: pa.Table, counts: dict[str, Any], folder: Path) -> None:
    """The files of a split that the `index` stage reads."""
    train = pairs.filter(pairs["part"].to_numpy() == "train")
    pq.write_table(pairs.combine_chunks(), folder / "pairs.parquet")
    pq.write_table(train.select(splitting.WORDS).combine_chunks(), folder / "train.parquet")
    sizes = {"pairs": len(pairs), "curated": int(np.sum(pairs["curated"].to_numpy()))}
    write_json(folder / "counts.json", counts | sizes | {"train": len(train)})


def index(run: RequestedRun, split: Result) -> Result:
    return index_with(run, Result.of(split.outputs[-1]), run.kept())


def index_with(run: Run, split: Result, live: Release) -> Result:
    """Index a split with a release's networks, and with its vectors where it has them."""
    retriever, ranker = (network(live, name) for name in ("retriever", "ranker"))
    return indexing.index(run, split, retriever, ranker, known=live.files)


def network(live: Release, name: str) -> Result:
    digests = {file: live.files[f"{name}/{file}"].digest for file in indexing.NETWORK_FILES}
    return Result.of(Output(live.path / name, digests, live.created, cached=True))


def release(run: RequestedRun, split: Result, index: Result) -> Result:
    files = {n: f for n, f in run.kept().files.items() if n not in (DESCRIPTION, DICTIONARY)}
    files |= release_files(run, Result.of(split.outputs[-1]), index)
    return assemble(run, files, describe(run) | {"counts": split.outputs[-1].json("counts.json")})
