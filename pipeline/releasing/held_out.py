"""Choose the pairs on which the gate compares two releases: those that neither trained on."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...chat.corpus import Corpus, question_key
from ...storage.cache import checked_paths
from ...storage.pairs import SEGMENTED_SCHEMA
from ...storage.released_pairs import pair_files
from ...storage.releases import Release
from ..evaluation.bootstrap import MIN_EXAMPLES

COLUMNS = ["context", "response", "context_words", "response_words", "thread_id"]
SCHEMA = pa.schema(map(SEGMENTED_SCHEMA.field, COLUMNS))
HIDDEN_SHARE = 0.1  # of its pairs, the most that a refresh must do without while it is judged


@dataclass(frozen=True)
class Contents:
    """What the gate reads of a release's pairs."""

    release: Release

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus.of(self.release.files)

    @cached_property
    def paths(self) -> list[Path]:
        """The Parquet files of its rows."""
        return checked_paths(pair_files(self.release.files))

    @cached_property
    def files(self) -> dict[tuple[str, bool], np.ndarray]:
        """The rows that each file gave, by its name and whether it is curated."""
        names = ["source", "curated"]
        table = pq.read_table(self.paths, columns=names, read_dictionary=["source"]).to_pandas()
        groups = table.groupby(names, observed=True).indices
        return {(name, bool(curated)): rows for (name, curated), rows in groups.items()}

    @cached_property
    def valid(self) -> pa.Table:
        return pq.read_table(self.release.files["valid.parquet"].checked(), schema=SCHEMA)

    @cached_property
    def train(self) -> np.ndarray:
        """For each row, whether it is a training row."""
        return self.corpus.rows_with("part", ["train"])

    def test_pairs(self, count: int) -> pa.Table:
        """At most `count` of its test rows, each with a question of its own."""
        rows = first_of_each_question(self.corpus, self.corpus.rows_with("part", ["test"]))
        return untrained(pairs_at(self.corpus, spread(rows, count)), self)

    def trained_on(self, pairs: pa.Table) -> np.ndarray:
        """For each pair, whether its thread or its question is among the training rows."""
        corpus, threads = self.corpus, pairs["thread_id"].to_pylist()
        rows = np.flatnonzero(self.train & corpus.rows_with("thread_id", threads))
        learnt = set(corpus.values(rows, "thread_id")[0])
        by_thread = np.array([thread in learnt for thread in threads], bool)
        return by_thread | np.isin(question_keys(pairs), corpus.keys[self.train])


def is_new_corpus(live: Contents, candidate: Contents) -> bool:
    """Whether most of the candidate's pairs ask a question that the live release does not hold."""
    known = np.isin(candidate.corpus.keys[~candidate.corpus.curated], live.corpus.keys)
    return known.sum() < len(known) / 2


def old_pairs(live: Contents, candidate: Contents, retrained: bool, count: int) -> pa.Table:
    """Held-out pairs of the live release, without any that new networks have trained on."""
    if not retrained:
        return sample(live.valid, count)
    pairs = live.valid
    # A small corpus has too few validation pairs to show even a large loss. Against another
    # corpus, whose report does not rest on them, its test pairs make up the number.
    if len(pairs) < count and is_new_corpus(live, candidate):
        pairs = pa.concat_tables([pairs, live.test_pairs(count - len(pairs))])
    return sample(untrained(pairs, candidate), count)


def new_pairs(live: Contents, candidate: Contents, retrained: bool, count: int) -> pa.Table:
    """Held-out pairs of the candidate's own corpus."""
    if not retrained:  # the networks have seen none of the new pairs, so any will do
        corpus = candidate.corpus
        learnt = np.isin(corpus.keys, live.corpus.keys[live.train])
        rows = first_of_each_question(corpus, ~corpus.curated & ~learnt)
        return pairs_at(corpus, spread(rows, min(count, int(HIDDEN_SHARE * len(corpus)))))
    # Its validation pairs flatter it, since it was calibrated on them.
    pairs = untrained(candidate.test_pairs(count), live)
    return pairs if len(pairs) >= MIN_EXAMPLES else sample(untrained(candidate.valid, live), count)


def untrained(pairs: pa.Table, release: Contents) -> pa.Table:
    return pairs.filter(~release.trained_on(pairs))


def first_of_each_question(corpus: Corpus, allowed: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(allowed)
    return np.sort(rows[np.unique(corpus.keys[rows], return_index=True)[1]])


def pairs_at(corpus: Corpus, rows: np.ndarray) -> pa.Table:
    return pa.table(corpus.values(rows, *COLUMNS), schema=SCHEMA)


def question_keys(pairs: pa.Table) -> np.ndarray:
    return np.array([question_key(text) for text in pairs["context"].to_pylist()], np.uint64)


def spread(rows: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of the rows, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows)), dtype=np.int64)]


def sample(pairs: pa.Table, count: int) -> pa.Table:
    return pairs.take(spread(np.arange(len(pairs)), count))
