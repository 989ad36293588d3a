"""The stored pairs in the form that `Corpus` maps, and their texts in shards for encoding."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...chat.corpus import GAP, block_forms, question_key, texts_of
from ...storage.arrays import read_arrays, write_arrays
from ...storage.cache import File
from ...storage.files import write_json
from ...storage.pairs import row_groups
from ...storage.released_pairs import PAIRS, RELEASED_SCHEMA, SHEET, read_sheet, write_released

CODE = "index/code.json"  # the version of the code that indexed the texts
CHUNK = 2**16  # texts that are Python objects at a time
QUESTIONS = 1000  # for measuring recall


def chunks(array: pa.Array, size: int = CHUNK) -> Iterator[pa.Array]:
    return (array[start : start + size] for start in range(0, len(array), size))


def column(path: Path, name: str) -> pa.Array:
    return pa.concat_tables(row_groups(path, [name]))[name].combine_chunks()


def stored_form(path: Path, side: str) -> pa.ChunkedArray:
    """A side's texts, each as its words with a `GAP` between them."""
    groups = (group[0].combine_chunks() for group in row_groups(path, [f"{side}_words"]))
    texts = (pc.binary_join(words.cast(pa.list_(pa.binary())), GAP) for words in groups)
    return pa.chunked_array([each.cast(pa.large_binary()) for each in texts], pa.large_binary())


def write_pairs(split: File, folder: Path) -> None:
    """A split's pairs in the two files of a release."""
    groups = partial(row_groups, split.checked(), RELEASED_SCHEMA.names)
    in_sheet = pc.field("part") == "curated"
    write_released(takewhile(len, (group.filter(in_sheet) for group in groups())), folder / SHEET)
    write_released((group.filter(~in_sheet) for group in groups()), folder / PAIRS)


def write_rows(pairs: File, code: str, folder: Path) -> None:
    path, (_, replies) = pairs.checked(), read_sheet([pairs])
    write_arrays(
        folder / "index/rows.arrow",
        curated=column(path, "curated"),
        part=column(path, "part").dictionary_encode(),
        thread_id=column(path, "thread_id"),
        curated_replies=pa.array(replies, pa.string()),
        curated_block_forms=block_forms(replies),
    )
    write_json(folder / CODE, code)


def write_side(side: str, pairs: File, earlier: File | None, folder: Path) -> None:
    """The side's distinct texts, numbered as first met, and each row's number.

    What was worked out for a text in the `earlier` file of this side is taken from there.
    """
    numbered = stored_form(pairs.checked(), side).dictionary_encode()
    texts = numbered.chunks[-1].dictionary  # the chunks share it
    ids = np.concatenate([chunk.indices for chunk in numbered.chunks])
    before = read_arrays(earlier.checked()) if earlier else {}
    if side == "context":
        known = before and {"texts": before["texts"].take(before["ids"]), "values": before["keys"]}
        keys = derived(texts, question_keys, known).to_numpy()[ids]
        more = {"keys": keys, "by_key": np.argsort(keys, kind="stable")}
    else:
        known = before and {"texts": before["texts"], "values": before["block_forms"]}
        more = {"block_forms": derived(texts, block_forms, known)}
    write_arrays(folder / f"index/{side}.arrow", texts=texts, ids=ids, **more)


def question_keys(texts: list[str]) -> pa.Array:
    return pa.array(map(question_key, texts), pa.uint64())


def derived(
    texts: pa.Array, derive: Callable[[list[str]], pa.Array], known: dict[str, pa.Array]
) -> pa.Array:
    """A value for each stored text. The `known` texts have theirs already."""
    before = known.get("texts", texts[:0])
    places = pc.index_in(texts, before).fill_null(-1).to_numpy().copy()
    new = np.flatnonzero(places < 0)
    places[new] = len(before) + np.arange(len(new))
    values = (derive(texts_of(chunk)) for chunk in chunks(texts.take(new)))
    return pa.concat_arrays([known.get("values", derive([])), *values]).take(places)


def write_plan(side: File, known: File | None, size: int, folder: Path) -> None:
    """Each text's number in the known release or -1, and those with -1 in shards."""
    texts = read_arrays(side.checked())["texts"]
    before = read_arrays(known.checked())["texts"] if known else texts[:0]
    places = pc.index_in(texts, before).fill_null(-1).to_numpy()
    np.save(folder / "places.npy", places)
    for number, new in enumerate(chunks(np.flatnonzero(places < 0), size)):
        write_texts(folder / f"{number:06}.parquet", texts.take(new))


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
