"""The pairs that a run would read, keep or drop, without touching the workspace."""

import json
from collections import Counter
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
from ..runtime.run import Result, Run
from .named_files import is_none, resolve_sources
from .read import read, shards_of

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
        split = settings.split.model_copy(update={"valid": None, "test": None})
        yield Run(scratch, settings.model_copy(update={"split": split}), sources)


def preview(run: Run, view: Selection, out: TextIO) -> str:
    """Write the pairs as JSON lines, and return their counts."""
    if view == "raw":
        return preview_raw(run, out)
    from .clean import clean, dropped_files  # slow to import
    from .dedupe import KEPT, REASONS, count_reasons, reason_codes

    raw = read(run)
    cleaned = clean(run, raw)
    corpus, curated = cleaned.shards["corpus"], cleaned.shards["curated"]
    codes = reason_codes([file.checked() for file in corpus], run.settings.dedupe)
    judged = zip(tables(corpus), codes, strict=True)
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
    reasons = Counter({row["reason"]: row["pairs"] for row in cleaned.tables["funnel"]})
    del reasons["kept"]
    reasons.update(count_reasons(codes))
    kept = reasons.pop("kept", 0) + count_rows(curated)
    counts = f"Read {count_read(raw):,} = kept {kept:,} + dropped {reasons.total():,}"
    if reasons:
        counts += f" ({', '.join(f'{name} {n:,}' for name, n in reasons.most_common())})"
    if held_out := count_rows([*raw.shards["valid"], *raw.shards["test"]]):
        counts += f" + held out {held_out:,}"
    return "\n".join(filter(None, [raw.summary, cleaned.summary, f"{counts}."]))


def preview_raw(run: Run, out: TextIO) -> str:
    """Write every pair as its file has it, with its personal data and whatever its part."""
    as_stored = run.settings.clean.model_copy(update={"personal_data": False})
    raw = read(replace(run, settings=run.settings.model_copy(update={"clean": as_stored})))
    named = [file for output in raw.outputs for file in shards_of(output)]
    write(tables([*named, *(file for file in raw.shards["corpus"] if file not in named)]), out)
    return f"{raw.summary}\nRead {count_read(raw):,} pairs."


def count_read(raw: Result) -> int:
    return sum(row["pairs"] for row in raw.tables["sources"])


def count_rows(files: Sequence[File]) -> int:
    return sum(pq.read_metadata(file.path).num_rows for file in files)


def tables(files: Sequence[File], *more: str) -> Iterator[pa.Table]:
    return (pq.ParquetFile(file.checked()).read([*TEXTS, *more]) for file in files)


def write(parts: Iterable[pa.Table], out: TextIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for table in parts:
        for batch in table.to_batches(max_chunksize=4096):
            lines = "".join(f"{encode(row)}\n" for row in batch.to_pylist())
            # Some programs end a line at these too.
            for mark in "\x85\u2028\u2029":
                lines = lines.replace(mark, f"\\u{ord(mark):04x}")
            out.write(lines)
    out.flush()
