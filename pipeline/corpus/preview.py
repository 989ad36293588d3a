"""The pairs that a run would read, keep or drop, without touching the workspace."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from ...settings import Settings
from ...storage.cache import File
from ...storage.forgotten import Forgotten
from ...storage.workspace import Workspace
from ..runtime.run import Run
from .named_files import is_none, resolve_sources
from .read import read, shards_of
from .writers import json_line, records

Selection = Literal["raw", "kept", "dropped"]
TEXTS = ("context", "response")


@contextmanager
def scratch_run(
    workspace: Workspace, settings: Settings, corpus: Sequence[str], curated: Sequence[str]
) -> Iterator[Run]:
    """A run in a temporary workspace, on the named files alone or else on the workspace's."""
    with TemporaryDirectory(prefix="huiying-") as folder:
        scratch = Workspace(Path(folder))
        named = any(names and not is_none(names) for names in (corpus, curated))
        sources = resolve_sources(scratch if named else workspace, corpus, curated)
        if not named and workspace.crawl.is_dir():
            scratch.crawl.symlink_to(workspace.crawl)
        if forgotten := Forgotten.read(workspace):
            forgotten.write(scratch)
        yield Run(scratch, settings, sources)


def preview(run: Run, view: Selection, out: TextIO) -> str:
    """Write the pairs as JSON lines, and return their counts."""
    split = run.settings.split.model_copy(update={"valid": None, "test": None})
    run = replace(run, settings=run.settings.model_copy(update={"split": split}))
    if view == "raw":
        return preview_raw(run, out)
    from .clean import dropped_files  # slow to import
    from .cleaned import CleanedCorpus
    from .dedupe import KEPT, REASONS

    corpus = CleanedCorpus(run)
    cleaned, curated = corpus.cleaned, corpus.cleaned.shards["curated"]
    judged = zip(tables(cleaned.shards["corpus"]), corpus.codes, strict=True)
    if view == "kept":
        write(
            chain(
                (rows.filter(shard_codes == KEPT) for rows, shard_codes in judged), tables(curated)
            ),
            out,
        )
    else:
        duplicates = (
            rows.append_column("reason", pa.array(REASONS).take(shard_codes)).filter(
                shard_codes != KEPT
            )
            for rows, shard_codes in judged
        )
        write(chain(tables(dropped_files(cleaned), "reason"), duplicates), out)
    return corpus.summary()


def preview_raw(run: Run, out: TextIO) -> str:
    """Write every pair as its file has it, with its personal data and whatever its part."""
    as_stored = run.settings.clean.model_copy(update={"personal_data": False})
    raw = read(replace(run, settings=run.settings.model_copy(update={"clean": as_stored})))
    named = [file for output in raw.outputs for file in shards_of(output)]
    write(tables([*named, *(file for file in raw.shards["corpus"] if file not in named)]), out)
    count = sum(row["pairs"] for row in raw.tables["sources"])
    return f"{raw.summary}\nRead {count:,} pairs."


def tables(files: Sequence[File], *more: str) -> Iterator[pa.Table]:
    return (pq.ParquetFile(file.checked()).read([*TEXTS, *more]) for file in files)


def write(parts: Iterable[pa.Table], out: TextIO) -> None:
    out.writelines(map(json_line, records(parts)))
    out.flush()
