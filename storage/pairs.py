"""The pair, and its Parquet form at each step."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq


class Pair(NamedTuple):
    context: str
    response: str
    source: str = ""  # a file's name, "sample" or "weibo"; never a path
    thread_id: str = ""  # its post or dialogue; the split keeps a thread together
    author_hash: str = ""
    history: Sequence[str] = ()  # turns before the context, oldest first


STRINGS = pa.list_(pa.string())
PAIR_SCHEMA = pa.schema(
    [(name, STRINGS if name == "history" else pa.string()) for name in Pair._fields]
)
# With the rules that rewrote each side as it was read, parted by spaces: see `corpus/redact.py`.
READ_SCHEMA = pa.schema(
    [*PAIR_SCHEMA, ("context_rules", pa.string()), ("response_rules", pa.string())]
)
DROPPED_SCHEMA = PAIR_SCHEMA.append(pa.field("reason", pa.string()))
# Joining a text's words gives the text back, spaces included. A curated text stays as its owner
# wrote it, and its words are those of its normalised form.
SEGMENTED_SCHEMA = pa.schema(
    [*PAIR_SCHEMA, ("context_words", STRINGS), ("response_words", STRINGS)]
)
# Hashes that stand for a row's texts where the whole corpus is compared: `pipeline/corpus/keys.py`.
KEYS = ("context_key", "response_key", "near_context_key", "near_response_key", "thread_key")
KEYED_SCHEMA = pa.schema([*SEGMENTED_SCHEMA, *((name, pa.uint64()) for name in KEYS)])
# What `huiying export` writes. Only crawled pairs have a date.
EXPORT_SCHEMA = pa.schema(
    [
        *map(PAIR_SCHEMA.field, ["context", "response", "history", "thread_id"]),
        ("part", pa.string()),
        ("source", pa.string()),
        ("date", pa.date32()),
    ]
)

GROUP_ROWS = 50_000


def text_hash(text: str) -> str:
    """Also the id of a thread that has none, from its raw opening text."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def pairs_table(pairs: Sequence[Pair]) -> pa.Table:
    columns = {name: [pair[at] for pair in pairs] for at, name in enumerate(Pair._fields)}
    return pa.table(columns, schema=PAIR_SCHEMA)


def write_pairs(path: Path, pairs: Sequence[Pair]) -> None:
    pq.write_table(pairs_table(pairs), path)


def read_pairs(path: Path) -> Iterator[Pair]:
    for batch in pq.ParquetFile(path).iter_batches(columns=list(Pair._fields)):
        yield from map(Pair, *(batch[name].to_pylist() for name in Pair._fields))


@contextmanager
def group_writer(path: Path, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    """Yield a function that appends rows. How they were divided among calls changes no byte."""
    waiting = schema.empty_table()

    def append(rows: pa.Table) -> None:
        nonlocal waiting
        waiting = pa.concat_tables([waiting, rows.select(schema.names)])
        while len(waiting) >= GROUP_ROWS:
            writer.write_table(waiting[:GROUP_ROWS].combine_chunks())
            waiting = waiting[GROUP_ROWS:]

    with pq.ParquetWriter(path, schema) as writer:
        yield append
        if len(waiting):
            writer.write_table(waiting.combine_chunks())


def row_groups(path: Path, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    """One group at a time. Arrow's `iter_batches` would keep all the bytes that it has read."""
    with pq.ParquetFile(path) as parquet:
        for number in range(parquet.num_row_groups):
            yield parquet.read_row_group(number, columns)
