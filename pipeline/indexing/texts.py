"""The stored pairs in the form that `Corpus` maps, and their texts in shards for encoding."""

from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...chat.corpus import GAP, question_key, texts_of
from ...storage.arrays import read_arrays, write_arrays
from ...storage.cache import File
from ...storage.pairs import group_writer, row_groups
from ...text.safety import block_form
from ..corpus.split import PAIRS_SCHEMA

CHUNK = 2**16  # texts that are Python objects at a time
QUESTIONS = 1000  # for measuring recall
RELEASED_SCHEMA = pa.schema([field for field in PAIRS_SCHEMA if field.name != "history"])


def chunks(array: pa.Array, size: int = CHUNK) -> Iterator[pa.Array]:
    return (array[start : start + size] for start in range(0, len(array), size))


def column(path: Path, name: str) -> pa.Array:
    return pa.concat_tables(row_groups(path, [name]))[name].combine_chunks()


def stored_form(path: Path, side: str) -> pa.ChunkedArray:
    """A side's texts, each as its words with a `GAP` between them."""
    groups = (group[0].combine_chunks() for group in row_groups(path, [f"{side}_words"]))
    texts = (pc.binary_join(words.cast(pa.list_(pa.binary())), GAP) for words in groups)
    return pa.chunked_array([each.cast(pa.large_binary()) for each in texts], pa.large_binary())


def block_forms(replies: list[str]) -> pa.Array:
    return pa.array(map(block_form, replies), pa.large_string())


def write_rows(pairs: File, folder: Path) -> None:
    path, curated = pairs.checked(), []
    with group_writer(folder / "pairs.parquet", RELEASED_SCHEMA) as append:
        for group in row_groups(path, RELEASED_SCHEMA.names):
            append(group)
            curated.append(group.filter(pc.field("curated")))
    replies = pa.concat_tables(curated)["response"].combine_chunks()
    write_arrays(
        folder / "index/rows.arrow",
        curated=column(path, "curated"),
        part=column(path, "part").dictionary_encode(),
        thread_id=column(path, "thread_id"),
        curated_replies=replies,
        curated_block_forms=block_forms(replies.to_pylist()),
    )


def write_side(side: str, pairs: File, folder: Path) -> None:
    """The side's distinct texts, numbered as first met, and each row's number."""
    numbered = stored_form(pairs.checked(), side).dictionary_encode()
    texts = numbered.chunks[-1].dictionary  # the chunks share it
    ids = np.concatenate([chunk.indices for chunk in numbered.chunks])
    if side == "context":
        plain = chain.from_iterable(map(texts_of, chunks(texts)))
        keys = np.fromiter(map(question_key, plain), np.uint64)[ids]
        more = {"keys": keys, "by_key": np.argsort(keys, kind="stable")}
    else:
        more = {"block_forms": pa.concat_arrays([block_forms(texts_of(c)) for c in chunks(texts)])}
    write_arrays(folder / f"index/{side}.arrow", texts=texts, ids=ids, **more)


def curated_count(rows: dict[str, pa.Array], side: dict[str, pa.Array]) -> int:
    """How many of a side's texts are curated. They have the lowest numbers."""
    return int(side["ids"].filter(rows["curated"]).to_numpy().max(initial=-1)) + 1


def write_plan(side: File, rows: File, known: File | None, size: int, folder: Path) -> None:
    """Each text's number in the known release or -1, and those with -1 in shards."""
    arrays = read_arrays(side.checked())
    texts = arrays["texts"]
    before = read_arrays(known.checked())["texts"] if known else texts[:0]
    places = pc.index_in(texts, before).fill_null(-1).to_numpy()
    np.save(folder / "places.npy", places)
    new = np.flatnonzero(places < 0)
    # Curated texts have shards of their own, so that editing one encodes no other text again.
    curated = int(new.searchsorted(curated_count(read_arrays(rows.checked()), arrays)))
    edges = [*range(0, curated, size), *range(curated, len(new), size), len(new)]
    for number, (start, stop) in enumerate(pairwise(edges)):
        write_texts(folder / f"{number:06}.parquet", texts.take(new[start:stop]))


def write_questions(contexts: File, valid: File, folder: Path) -> None:
    """Validation contexts, topped up with stored ones. `own` is what each must not find."""
    texts = read_arrays(contexts.checked())["texts"]
    held_out = stored_form(valid.checked(), "context").combine_chunks()[:QUESTIONS]
    spread = np.linspace(0, len(texts) - 1, QUESTIONS - len(held_out), dtype=np.int64)
    questions = pa.concat_arrays([held_out, texts.take(spread)]).unique()
    asked = pc.index_in(texts, questions).fill_null(-1).to_numpy()
    own = np.full(len(questions), -1)
    own[asked[asked >= 0]] = np.flatnonzero(asked >= 0)
    write_texts(folder / "questions.parquet", questions, own=own)


def write_texts(path: Path, texts: pa.Array, **more: np.ndarray) -> None:
    pq.write_table(pa.table({"texts": texts, **more}), path, compression="zstd")
