"""The stages in which a refresh differs from a full run: it keeps the live release's networks."""

import shutil
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...storage.cache import File, Output
from ...storage.files import write_json
from ...storage.pairs import group_writer, row_groups
from ...storage.releases import DESCRIPTION, Release, open_release
from ...storage.workspace import Sources, Workspace
from ..corpus import split as splitting
from ..corpus.read import SAMPLE
from ..indexing import index as indexing
from ..indexing.texts import RELEASED_SCHEMA
from ..runtime.recipe import Recipe
from ..runtime.request import RequestedRun
from ..runtime.run import Result, Run
from ..training.triage import triage_files
from .release import DICTIONARY, assemble, describe, release_files

HELD_OUT = ("valid", "test")
KEPT_COUNTS = ("train", *HELD_OUT)  # they describe what the networks saw
SAMPLE_IS_LIVE = (
    "The live release learnt from the sample, which never mixes with your data. "
    "`huiying run` with your files, or the weekly run, builds a bot of your own."
)


def mixes_sample(workspace: Workspace, sources: Sources) -> bool:
    pairs = open_release(workspace).verified().files["pairs.parquet"].path
    sample = next(row_groups(pairs, ["source"]))["source"][0].as_py() == SAMPLE
    return sample and workspace.has_data(sources)


def split(run: RequestedRun, segment: Result) -> Result:
    """Only threads that the live release holds out are sure to be unknown to its networks."""
    live, whole = run.kept(), splitting.split(run, segment).output
    files = (whole.file("pairs.parquet"), live.files["pairs.parquet"], live.files["valid.parquet"])
    counts = whole.json("counts.json") | {p: live.description.counts[p] for p in KEPT_COUNTS}
    inputs = [[file.digest for file in files], counts]
    recipe = Recipe("split", inputs, modules=[__name__])
    output = run.cached(recipe, partial(write_split, *files, counts))
    added, removed = output.json("changes.json")
    summary = (
        f"{counts['pairs']:,} pairs: {added:,} added and {removed:,} removed since the live release"
    )
    return Result(output.path, output.cached, summary, [whole, output])


def write_split(new: File, old: File, valid: File, counts: dict[str, Any], folder: Path) -> None:
    before = row_groups(old.checked(), ["thread_id", "part"])
    held = pa.concat_tables(group.filter(pc.field("part").isin(HELD_OUT)) for group in before)
    asked = pq.read_table(valid.checked())["thread_id"]
    threads = pa.chunked_array(held["thread_id"].chunks + asked.chunks, pa.string())
    parts = pa.concat_arrays([*held["part"].chunks, pa.repeat("valid", len(asked))])

    def moved(pairs: pa.Table) -> pa.Table:
        part = parts.take(pc.index_in(pairs["thread_id"], threads)).fill_null("train")
        part = pc.if_else(pairs["curated"], pairs["part"], part)
        return pairs.set_column(pairs.column_names.index("part"), "part", part)

    shutil.copyfile(valid.checked(), folder / "valid.parquet")
    write_split_files(map(moved, row_groups(new.checked())), counts, folder)
    now, then = pair_hashes(new.path), pair_hashes(old.path)
    changes = (np.isin(one, other, invert=True).sum() for one, other in ((now, then), (then, now)))
    write_json(folder / "changes.json", [*map(int, changes)])


def pair_hashes(pairs: Path) -> np.ndarray:
    from pandas.util import hash_pandas_object

    groups = row_groups(pairs, ["context", "response"])
    return np.concatenate([hash_pandas_object(g.to_pandas(), index=False) for g in groups])


def write_split_files(groups: Iterable[pa.Table], counts: dict[str, Any], folder: Path) -> None:
    """The files of a split that the `index` stage reads."""
    sizes = {"pairs": 0, "curated": 0}
    with group_writer(folder / "pairs.parquet", RELEASED_SCHEMA) as append:
        for pairs in groups:
            append(pairs)
            sizes["pairs"] += len(pairs)
            sizes["curated"] += len(pairs.filter(pc.field("curated")))
    write_json(folder / "counts.json", counts | sizes)


def index(run: RequestedRun, split: Result) -> Result:
    return index_with(run, Result.of(split.outputs[-1]), run.kept())


def index_with(run: Run, split: Result, live: Release) -> Result:
    """Index a split with a release's networks, and with its vectors where it has them."""
    networks = {name: network(live, name) for name in ("retriever", "generator", "ranker")}
    return indexing.index(run, split, **networks, known=live.files)


def network(live: Release, name: str) -> Result:
    digests = {file: live.files[f"{name}/{file}"].digest for file in indexing.NETWORK_FILES}
    return Result.of(Output(live.path / name, digests, live.created, cached=True))


def release(run: RequestedRun, split: Result, index: Result, triage: Result) -> Result:
    renewed = (DICTIONARY, "encoder/", "triage/")
    files = {n: f for n, f in lasting_files(run.kept()).items() if not n.startswith(renewed)}
    files |= triage_files(triage.outputs)
    files |= release_files(run, Result.of(split.outputs[-1]), index)
    return assemble(run, files, describe(run, split.outputs[-1]))


def lasting_files(live: Release) -> dict[str, File]:
    """No index file lasts: an index that has become exact must leave no clusters behind."""
    return {n: f for n, f in live.files.items() if n != DESCRIPTION and not n.startswith("index/")}
