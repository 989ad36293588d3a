"""Make a large corpus out of a small one, to measure time and memory at scale.

    python benchmarks/splice.py PAIRS OUT.tsv CORPUS...

Each text is the start of a real, cleaned text and the end of another with about as many words, cut
between words. No context is made twice. With one seed, a longer file begins with a shorter one.
The pairs are not sound dialogue: they say nothing about the quality of replies.
"""

import argparse
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from huiying.pipeline.corpus.clean import clean
from huiying.pipeline.corpus.named_files import resolve_sources
from huiying.pipeline.corpus.read import read
from huiying.pipeline.corpus.segment import segment
from huiying.pipeline.corpus.split import split
from huiying.pipeline.runtime.run import Run
from huiying.settings import load_settings
from huiying.storage.workspace import Workspace

DRAWS = 50_000  # at a time
NEIGHBOURS = 1000  # a partner is at most this many places away in order of length


class Side:
    """The contexts, or the responses."""

    def __init__(self, pairs: pa.Table, name: str) -> None:
        words = pairs[f"{name}_words"].combine_chunks()
        self.texts = pairs[name].to_pylist()
        self.first_word = words.offsets.to_numpy()
        self.word_counts = np.diff(self.first_word)
        self.letters_before = np.r_[0, np.cumsum(pc.utf8_length(words.flatten()).to_numpy())]
        self.by_length = np.argsort(self.word_counts, kind="stable")
        self.places = np.argsort(self.by_length)

    def cuts(self, rows: np.ndarray, words: np.ndarray) -> list[int]:
        """How many characters the first `words` of each text take."""
        first = self.first_word[rows]
        last = first + np.minimum(words, self.word_counts[rows])
        return (self.letters_before[last] - self.letters_before[first]).tolist()

    def spliced(self, rows: np.ndarray, rng: np.random.Generator) -> list[str]:
        places = self.places[rows] + rng.integers(-NEIGHBOURS, NEIGHBOURS + 1, len(rows))
        beyond = (places < 0) | (places >= len(self.texts))
        places[beyond] = (2 * self.places[rows] - places)[beyond] % len(self.texts)
        partners = self.by_length[places]
        words = rng.integers(1, np.maximum(2, self.word_counts[rows]))
        cuts = self.cuts(rows, words), self.cuts(partners, words)
        pieces = zip(rows.tolist(), partners.tolist(), *cuts, strict=True)
        return [self.texts[a][:end] + self.texts[b][start:] for a, b, end, start in pieces]


def spliced_pairs(real: pa.Table, seed: int) -> Iterator[tuple[str, str]]:
    rng = np.random.default_rng(seed)
    sides = Side(real, "context"), Side(real, "response")
    made: set[str] = set()
    while True:
        rows, before = rng.integers(len(real), size=DRAWS), len(made)
        for context, response in zip(*(side.spliced(rows, rng) for side in sides), strict=True):
            if (context := context.strip()) not in made:
                made.add(context)
                yield context, response
        if len(made) - before < DRAWS / 100:
            raise SystemExit(f"These files give only about {len(made):,} contexts. Name more.")


def real_pairs(corpus: list[str]) -> pa.Table:
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace.at(scratch)
        run = Run(workspace, load_settings(), resolve_sources(workspace, corpus, ()))
        output = split(run, segment(run, clean(run, read(run)))).output
        return pq.read_table(output.file("pairs.parquet").path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pairs", type=int)
    parser.add_argument("out", type=Path)
    parser.add_argument("corpus", nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    pairs = islice(spliced_pairs(real_pairs(given.corpus), given.seed), given.pairs)
    with given.out.open("w", encoding="utf-8") as out:
        out.write("context\tresponse\n")
        out.writelines(f"{context}\t{response}\n" for context, response in pairs)


if __name__ == "__main__":
    main()
