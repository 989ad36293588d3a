"""The whole cleaned corpus, a shard at a time, with each pair's part and date."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...crawler.shards import read as read_crawled
from ...storage.cache import File
from ...storage.forgotten import Forgotten
from ...storage.pairs import EXPORT_SCHEMA, PAIR_SCHEMA
from ..runtime.run import Run
from .clean import clean
from .dedupe import count_reasons, reason_codes
from .read import read
from .split import CURATED, DROPPED, PARTS, TEST, VALID, assign_parts

BEIJING = 8 * 3600  # seconds ahead of UTC. Weibo shows its dates in this zone.


class CleanedCorpus:
    """A run's pairs, read, cleaned and deduplicated. Only a byte or two per pair is in memory."""

    def __init__(self, run: Run) -> None:
        self.run, self.raw = run, read(run)
        self.cleaned = clean(run, self.raw)
        self.forgotten = Forgotten.read(run.workspace)
        shards = self.cleaned.shards
        self.paths = {role: [file.checked() for file in shards[role]] for role in shards}
        self.codes = reason_codes(self.paths["corpus"], run.settings.dedupe)

    @cached_property
    def shards(self) -> list[tuple[Path, np.ndarray]]:
        """Each shard with its rows' parts, as the `split` stage assigns them."""
        assigned = [
            (shard.path, np.full_like(shard.parts, CURATED) if shard.curated else shard.parts)
            for shard in assign_parts(self.paths, self.codes, self.run.settings)
        ]
        return assigned + [
            (path, np.full(pq.read_metadata(path).num_rows, part, np.int8))
            for part, paths in ((VALID, self.paths["valid"]), (TEST, self.paths["test"]))
            for path in paths
        ]

    def count(self, part: str | None = None) -> int:
        return sum(int(rows_in(part, parts).sum()) for _, parts in self.shards)

    def tables(self, part: str | None = None) -> Iterator[pa.Table]:
        """The kept pairs, or those of one part, in the columns of an export."""
        crawled = set(self.run.workspace.crawled_shards())
        origins = zip(self.paths["corpus"], self.raw.shards["corpus"], strict=True)
        crawled_as = {path: raw.path for path, raw in origins if raw.path in crawled}
        for path, parts in self.shards:
            if not (wanted := rows_in(part, parts)).any():
                continue
            rows = pq.read_table(path, columns=PAIR_SCHEMA.names).filter(wanted)
            rows = rows.append_column("part", pa.array(PARTS).take(parts[wanted]))
            if path in crawled_as:
                rows = self.without_forgotten(with_posts(rows, read_crawled(crawled_as[path])))
            else:
                rows = rows.append_column("date", pa.nulls(len(rows), pa.date32()))
            yield self.without_forgotten_names(rows).select(EXPORT_SCHEMA.names)

    def without_forgotten(self, rows: pa.Table) -> pa.Table:
        """`read` does this for files. Crawled shards need it only if an older backup came back."""
        if not self.forgotten:
            return rows
        return rows.filter([not self.forgotten.covers(row) for row in rows.to_pylist()])

    def without_forgotten_names(self, rows: pa.Table) -> pa.Table:
        """Blank each source that is forgotten: a chat log is often named after a person."""
        names = [name for name in rows["source"].unique().to_pylist() if self.forgotten.holds(name)]
        is_forgotten = pc.is_in(rows["source"], pa.array(names, pa.string()))
        shown = pc.if_else(is_forgotten, "", rows["source"])
        return rows.drop_columns("source").append_column("source", shown)

    def summary(self) -> str:
        """What was read, and what became of it."""
        reasons = Counter({row["reason"]: row["pairs"] for row in self.cleaned.tables["funnel"]})
        del reasons["kept"]
        reasons.update(count_reasons(self.codes))
        kept = reasons.pop("kept", 0) + count_rows(self.raw.shards["curated"])
        total = sum(row["pairs"] for row in self.raw.tables["sources"])
        counts = f"Read {total:,} = kept {kept:,} + dropped {reasons.total():,}"
        if reasons:
            counts += f" ({', '.join(f'{name} {n:,}' for name, n in reasons.most_common())})"
        if held_out := count_rows([*self.raw.shards["valid"], *self.raw.shards["test"]]):
            counts += f" + held out {held_out:,}"
        return "\n".join(filter(None, [self.raw.summary, self.cleaned.summary, f"{counts}."]))


def rows_in(part: str | None, parts: np.ndarray) -> np.ndarray:
    """Which rows are in this part or, with none, in any."""
    return parts == PARTS.index(part) if part else parts != DROPPED


def with_posts(rows: pa.Table, crawled: pa.Table) -> pa.Table:
    """Add each post's date and author from its crawled shard. Older shards hold no date."""
    places = pc.index_in(rows["thread_id"], crawled["thread_id"])

    def column(name: str, kind: pa.DataType) -> pa.Array:
        held = name in crawled.column_names
        return crawled[name].take(places) if held else pa.nulls(len(rows), kind)

    local = pc.add(column("created", pa.int64()), BEIJING).cast(pa.timestamp("s"))
    rows = rows.append_column("date", local.cast(pa.date32()))
    return rows.append_column("post_author_hash", column("post_author_hash", pa.string()))


def count_rows(files: Sequence[File]) -> int:
    return sum(pq.read_metadata(file.path).num_rows for file in files)
