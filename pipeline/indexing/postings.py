"""Lexical indexes: IDF from the training rows, and the posting lists of the contexts."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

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
from .recall import Effort, K, Tuned, tuned
from .texts import chunks

LEAST = {"postings": 25_000, "shortlist": 150}
NO_DOCUMENTS = TfIdf(0, np.empty(0, np.int64), np.empty(0, np.int32))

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


class Side(NamedTuple):
    """Distinct texts, and how many training rows have each."""

    texts: pa.Array
    uses: np.ndarray


def write_lexical(
    unit: str,
    stored: Sequence[File],
    earlier: Sequence[File],
    tuning: File | Tuned | None,
    folder: Path,
) -> None:
    """Write a lexical index. With a `tuning`, or questions to find one on, it is approximate.

    `stored` are the files of a `Corpus`. `earlier` are those of another and then its index, if any.
    """
    (counted, matched), sides = UNITS[unit], sides_in(*stored)
    if earlier:  # only the texts that have come or gone are counted
        *files, index = earlier
        changes = map(difference, sides, sides_in(*files))
        tfidf = fitted(changes, counted, LexicalIndex(index.checked()).tfidf)
    else:
        tfidf = fitted(sides, counted, NO_DOCUMENTS)
    path = folder / f"index/{unit}.arrow"
    write_postings(path, tfidf, posting_lists(sides[0].texts, tfidf, matched))
    about = {}
    if tuning:
        about = tuning.about if isinstance(tuning, Tuned) else approximate(path, tuning)
    write_json(path.with_suffix(".json"), {"items": len(sides[0].texts), **about})


def write_postings(path: Path, tfidf: TfIdf, lists: dict[str, np.ndarray]) -> None:
    """Terms with no document and no posting are left out. They may be of a forgotten text."""
    used = (tfidf.frequencies > 0) | (np.diff(lists["offsets"]) > 0)
    lists = lists | {"offsets": lists["offsets"][np.append(used, True)]}
    known = {"keys": tfidf.keys[used], "frequencies": tfidf.frequencies[used]}
    write_arrays(path, documents=np.array([tfidf.documents]), **known, **lists)


def sides_in(rows: File, *sides: File) -> list[Side]:
    train = pc.equal(read_arrays(rows.checked())["part"], "train")
    return [
        Side(side["texts"], np.bincount(side["ids"].filter(train), minlength=len(side["texts"])))
        for side in (read_arrays(file.checked()) for file in sides)
    ]


def difference(now: Side, before: Side) -> Side:
    """The texts that are new or whose uses have changed, each with its change."""
    both = pa.concat_arrays([before.texts, now.texts]).dictionary_encode()
    uses = np.bincount(both.indices, np.concatenate([-before.uses, now.uses])).astype(np.int64)
    changed = np.flatnonzero((uses != 0) | (np.arange(len(uses)) >= len(before.texts)))
    return Side(both.dictionary.take(changed), uses[changed])


def fitted(sides: Iterable[Side], counted: Terms, start: TfIdf) -> TfIdf:
    """Add the documents: each side of a training row. Other rows' terms get a count of 0."""
    tallies, documents = [(start.keys, start.frequencies)], start.documents
    for side in sides:
        documents += int(side.uses.sum())
        for texts, uses in zip(*(chunks(each, MAX_TEXTS) for each in side), strict=True):
            found, _ = counted(texts).counted()
            tallies.append(summed(found.keys, uses[found.texts]))
            if sum(len(keys) for keys, _ in tallies) > 2 * len(tallies[0][0]):
                tallies = [added(tallies)]
    keys, frequencies = added(tallies)
    return TfIdf(documents, keys, frequencies.astype(np.int32))


def added(tallies: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    keys, counts = map(np.concatenate, zip(*tallies, strict=True))
    order = np.argsort(keys, kind="stable")
    return summed(keys[order], counts[order])


def summed(keys: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts, _ = runs(keys)
    return keys[starts], np.add.reduceat(counts, starts)


def posting_lists(texts: pa.Array, tfidf: TfIdf, matched: Terms) -> dict[str, np.ndarray]:
    """The index's arrays. One pass ranks the texts and sizes the lists, and one fills them."""
    parts, sizes = [], np.zeros(len(tfidf.keys), dtype=np.int64)
    for chunk in chunks(texts, MAX_TEXTS):
        found = matched(chunk)
        starts, counts = runs(found.keys)
        sizes[tfidf.places(found.keys[starts])] += counts
        parts.append(tfidf.weights(found, len(chunk))[2])
    lengths = np.concatenate(parts, dtype=np.float32)
    items = np.argsort(lengths, kind="stable").astype(np.int32)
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
