"""Lexical indexes: IDF from the training rows, and the posting lists of the contexts."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...chat.corpus import GAP, texts_of, words_of
from ...chat.search.lexical import LexicalIndex, Match
from ...chat.search.selection import Hits, Selection
from ...storage.arrays import read_arrays, write_arrays
from ...storage.cache import File
from ...storage.files import write_json
from ...storage.pairs import STRINGS
from ...text.terms import character_grams, hit_stop_words, terms
from ...text.tfidf import MAX_TEXTS, Occurrences, TfIdf, runs, term_keys
from ..corpus.words import Words
from .recall import Effort, K, tuned
from .texts import chunks, curated_count

LEAST = {"postings": 25_000, "shortlist": 150}

Terms = Callable[[pa.Array], Occurrences]  # of stored texts


def grams_in(texts: pa.Array) -> Occurrences:
    return Occurrences.of_grams(texts_of(texts))


def words_in(texts: pa.Array, with_stop_words: bool) -> Occurrences:
    """The `terms` of each text."""
    lists = pa.chunked_array([pc.split_pattern(texts, GAP)]).cast(STRINGS)
    words = Words.of(lists).terms(with_stop_words)
    owners = np.repeat(np.arange(len(texts)), np.diff(words.offsets))
    return Occurrences.of(term_keys(words.distinct)[words.codes], owners)


# What is counted and what is matched. The same IDF then serves with and without stop words.
UNITS: dict[str, tuple[Terms, Terms]] = {
    "characters": (grams_in, grams_in),
    "words": (partial(words_in, with_stop_words=True), partial(words_in, with_stop_words=False)),
}


def write_lexical(
    unit: str, rows: File, contexts: File, replies: File, questions: File | None, folder: Path
) -> None:
    """Write a lexical index. With `questions` to tune it on, it is approximate."""
    labels, *sides = (read_arrays(file.checked()) for file in (rows, contexts, replies))
    counted, matched = UNITS[unit]
    tfidf = fitted(sides, pc.equal(labels["part"], "train"), counted)
    lists = posting_lists(sides[0]["texts"], curated_count(labels, sides[0]), tfidf, matched)
    path = folder / f"index/{unit}.arrow"
    known = {"keys": tfidf.keys, "frequencies": tfidf.frequencies}
    write_arrays(path, documents=np.array([tfidf.documents]), **known, **lists)
    del lists
    about = approximate(path, questions) if questions else {}
    write_json(path.with_suffix(".json"), {"items": len(sides[0]["texts"]), **about})


def fitted(sides: list[dict[str, pa.Array]], train: pa.Array, counted: Terms) -> TfIdf:
    """Count the documents: each side of a training row. Other rows' terms get a count of 0."""
    tallies: list[tuple[np.ndarray, np.ndarray]] = []
    for keys, frequencies in tallied(sides, train, counted):
        tallies.append((keys, frequencies))
        if sum(len(keys) for keys, _ in tallies) > 2 * len(tallies[0][0]):
            tallies = [added(tallies)]
    keys, frequencies = added(tallies)
    return TfIdf(len(sides) * train.true_count, keys, frequencies.astype(np.int32))


def tallied(
    sides: list[dict[str, pa.Array]], train: pa.Array, counted: Terms
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for side in sides:
        uses = np.bincount(side["ids"].filter(train).to_numpy(), minlength=len(side["texts"]))
        for number, texts in enumerate(chunks(side["texts"], MAX_TEXTS)):
            found, _ = counted(texts).counted()
            yield summed(found.keys, uses[number * MAX_TEXTS + found.texts])


def added(tallies: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    keys, counts = map(np.concatenate, zip(*tallies, strict=True))
    order = np.argsort(keys, kind="stable")
    return summed(keys[order], counts[order])


def summed(keys: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts, _ = runs(keys)
    return keys[starts], np.add.reduceat(counts, starts)


def posting_lists(
    texts: pa.Array, curated: int, tfidf: TfIdf, matched: Terms
) -> dict[str, np.ndarray]:
    """The index's arrays. One pass ranks the texts and sizes the lists, and one fills them."""
    parts, sizes = [], np.zeros(len(tfidf.keys), dtype=np.int64)
    for chunk in chunks(texts, MAX_TEXTS):
        found = matched(chunk)
        starts, counts = runs(found.keys)
        sizes[tfidf.places(found.keys[starts])] += counts
        parts.append(tfidf.weights(found, len(chunk))[2])
    lengths = np.concatenate(parts, dtype=np.float32)
    items = np.lexsort((lengths, np.arange(len(texts)) >= curated)).astype(np.int32)
    offsets = np.concatenate([[0], sizes.cumsum()])
    lists, ends = np.empty(offsets[-1], dtype=np.int32), offsets.copy()
    for first in range(0, len(items), MAX_TEXTS):
        found = matched(texts.take(items[first : first + MAX_TEXTS]))
        starts, counts = runs(found.keys)
        places = tfidf.places(found.keys[starts])
        at = np.repeat(ends[places] - starts, counts) + np.arange(len(found.keys))
        lists[at] = first + found.texts
        ends[places] += counts
    ranked = {"items": items, "ranks": np.argsort(items).astype(np.int32)}
    return {"offsets": offsets, "lists": lists, "scales": 1 / lengths[items], **ranked}


def approximate(path: Path, questions: File) -> dict[str, Any]:
    table, index = pq.read_table(questions.checked()), LexicalIndex(path)
    terms_of = partial(terms, stop_words=hit_stop_words())
    cut = character_grams if path.stem == "characters" else terms_of
    queries = [index.tfidf.vector(cut(words)) for words in words_of(table["texts"])]
    everything = Selection(np.ones(len(index.items), dtype=bool))
    exact = [Match(index, query).best(K + 1, everything) for query in queries]

    def search(effort: Effort, asked: np.ndarray) -> list[Hits]:
        index.postings, index.shortlist = effort["postings"], effort["shortlist"]
        return [Match(index, queries[at]).best(K + 1, everything) for at in asked]

    most = {"postings": len(index.lists), "shortlist": len(index.items)}
    return tuned(search, exact, table["own"].to_numpy(), LEAST, most)
