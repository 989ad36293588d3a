"""The stages in which a refresh differs from a full run: it keeps the live release's networks."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from xxhash import xxh3_64_intdigest

from ...settings import Settings
from ...storage.cache import File, Output
from ...storage.files import write_json
from ...storage.pairs import row_groups
from ...storage.released_pairs import (
    COLUMNS,
    PAIRS,
    RELEASED_SCHEMA,
    SHEET,
    pair_files,
    write_released,
)
from ...storage.releases import DESCRIPTION, Release, open_release
from ...storage.workspace import Sources, Workspace
from ..corpus.dedupe import reason_codes
from ..corpus.read import SAMPLE
from ..corpus.split import CURATED, DROPPED, PARTS, Shard, assign_parts, count_pairs
from ..indexing.index import NETWORK_FILES, indexes, is_current, released
from ..runtime.recipe import Recipe, digests
from ..runtime.request import RequestedRun
from ..runtime.run import Result, Role, Run
from ..training.triage import triage_files
from .release import DICTIONARY, assemble, describe, dictionary_files

HELD_OUT = ("valid", "test")
KEPT_COUNTS = ("train", *HELD_OUT)  # they describe what the networks saw
SAMPLE_IS_LIVE = (
    "The live release learnt from the sample, which never mixes with your data. "
    "`huiying run` with your files, or the weekly run, builds a bot of your own."
)


def mixes_sample(workspace: Workspace, sources: Sources) -> bool:
    pairs = open_release(workspace).verified(PAIRS).files[PAIRS].path
    sample = next(row_groups(pairs, ["source"]))["source"][0].as_py() == SAMPLE
    return sample and workspace.has_data(sources)


def split(run: RequestedRun, segment: Result) -> Result:
    """The pairs as a release holds them. `PAIRS` is written only if the live release's differs."""
    live, settings = run.kept(), run.settings
    names = (SHEET, PAIRS, "valid.parquet", DESCRIPTION)
    inputs = digests([segment.shards, [live.files.get(name) for name in names]])
    recipe = Recipe("split", inputs, settings.dedupe.model_dump(), [__name__])
    output = run.cached(recipe, partial(write_split, segment.shards, settings, live))
    pairs, (added, removed) = output.json("counts.json")["pairs"], output.json("changes.json")
    summary = f"{pairs:,} pairs: {added:,} added and {removed:,} removed since the live release"
    return Result.of(output, summary=summary)


def write_split(
    files: Mapping[Role, Sequence[File]], settings: Settings, live: Release, folder: Path
) -> None:
    paths = {role: [file.checked() for file in given] for role, given in files.items()}
    codes = reason_codes(paths["corpus"], settings.dedupe)
    shards, before = assign_parts(paths, codes, settings), live.description.counts
    counts = count_pairs(shards, codes) | {part: before[part] for part in KEPT_COUNTS}
    write_json(folder / "counts.json", counts)

    rows_of, old = partial(kept_rows, parts_in(live)), [f.path for f in pair_files(live.files)]
    write_released(rows_of(s for s in shards if CURATED in s.parts), folder / SHEET)
    indexed = [shard for shard in shards if CURATED not in shard.parts]
    if are_stored(rows_of(indexed), live.files[PAIRS].checked()):
        old.remove(live.files[PAIRS].path)
    else:
        write_released(rows_of(indexed), folder / PAIRS)
    now, then = pair_hashes(folder.glob("*.parquet")), pair_hashes(old)
    changes = (np.isin(one, other, invert=True).sum() for one, other in ((now, then), (then, now)))
    write_json(folder / "changes.json", [*map(int, changes)])


def parts_in(live: Release) -> Callable[[pa.ChunkedArray], pa.ChunkedArray]:
    """Gives threads their parts. Only those that it holds out are surely new to its networks."""
    before = row_groups(live.files[PAIRS].checked(), ["thread_id", "part"])
    held = pa.concat_tables(group.filter(pc.field("part").isin(HELD_OUT)) for group in before)
    asked = pq.read_table(live.files["valid.parquet"].checked())["thread_id"]
    threads = pa.chunked_array(held["thread_id"].chunks + asked.chunks, pa.string())
    parts = pa.concat_arrays([*held["part"].chunks, pa.repeat("valid", len(asked))])
    return lambda ids: parts.take(pc.index_in(ids, threads)).fill_null("train")


def kept_rows(parts_of: Callable, shards: Iterable[Shard]) -> Iterator[pa.Table]:
    """Each shard's rows that were not dropped, in the columns of a release."""
    for path, parts, curated in shards:
        rows = pq.ParquetFile(path).read(COLUMNS).filter(parts != DROPPED)
        part = pa.array(PARTS).take(parts) if curated else parts_of(rows["thread_id"])
        columns = [*rows.columns, part, pa.repeat(curated, len(rows))]
        yield pa.table(columns, schema=RELEASED_SCHEMA)


def are_stored(tables: Iterable[pa.Table], path: Path) -> bool:
    """Whether the file holds these rows and no others. It is read only up to a difference."""
    groups, waiting = row_groups(path), RELEASED_SCHEMA.empty_table()
    for rows in tables:
        while len(waiting) < len(rows) and (group := next(groups, None)):
            waiting = pa.concat_tables([waiting, group])
        if not waiting.slice(0, len(rows)).equals(rows):
            return False
        waiting = waiting[len(rows) :]
    return not (waiting or next(groups, None))


def pair_hashes(paths: Iterable[Path]) -> np.ndarray:
    groups = (group for path in paths for group in row_groups(path, ["context", "response"]))
    joined = (pc.binary_join_element_wise(*group.columns, "\0") for group in groups)
    pairs = (pair for each in joined for pair in each.cast(pa.binary()).to_pylist())
    return np.fromiter(map(xxh3_64_intdigest, pairs), np.uint64)


def index(run: RequestedRun, split: Result) -> Result:
    live, files = run.kept(), split.output.files
    if PAIRS not in files and is_current(live.files):
        return Result(live.path, cached=True, summary="The live release's indexes still hold.")
    return index_with(run, (live.files | files)[PAIRS], live.files["valid.parquet"], live)


def index_with(run: Run, pairs: File, valid: File, live: Release) -> Result:
    """Index pairs with a release's networks, and with its vectors where it has them."""
    networks = {name: network(live, name) for name in ("retriever", "generator", "ranker")}
    return indexes(run, pairs, valid, **networks, known=live.files)


def network(live: Release, name: str) -> Output:
    files = {file: live.files[f"{name}/{file}"].digest for file in NETWORK_FILES}
    return Output(live.path / name, files, live.created, cached=True)


def release(run: RequestedRun, split: Result, index: Result, triage: Result) -> Result:
    live, renewed = run.kept(), (DICTIONARY, "encoder/", "triage/")
    files = with_pairs(live, split.output, index)
    files = {name: file for name, file in files.items() if not name.startswith(renewed)}
    files |= triage_files(triage.outputs, live) | dictionary_files(run)
    return assemble(run, files, describe(run, split.output))


def with_pairs(live: Release, split: Output, index: Result) -> dict[str, File]:
    """The release's files, with the pairs and the indexes that were made anew."""
    # No old index file lasts then: an index that has become exact must leave no clusters behind.
    gone = (DESCRIPTION, "index/") if index.outputs else (DESCRIPTION,)
    files = {name: file for name, file in live.files.items() if not name.startswith(gone)}
    return files | released([split, *index.outputs])
