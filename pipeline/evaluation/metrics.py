"""Metrics of replies against references, from per-example statistics."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np
from sacrebleu.metrics import BLEU

from ...text.segment import Segmenter
from ...text.terms import characters, content_words, is_echo
from .bootstrap import Draws, Estimate, differences, estimates, weights

ORDERS = 3
ROTATIONS = 10
COMMONEST = 10
SACREBLEU = BLEU(tokenize="none", smooth_method="none", max_ngram_order=ORDERS, force=True)

Tokens = tuple[str, ...]


@dataclass(frozen=True)
class Statistics:
    """One replier's counts. The last axis of a BLEU array is that of `bleu_counts`."""

    words: np.ndarray  # [examples, 8]
    letters: np.ndarray  # [examples, 8]
    rotated: np.ndarray  # [rotations, examples, 8], by word against other queries' references
    replies: Sequence[Tokens]
    means: dict[str, np.ndarray]  # the metrics that are a mean over examples

    def measured(self, resamples: np.ndarray) -> Draws:
        """Every metric under each row of weights."""
        found: Draws = {}
        for name, counts in (("bleu", self.words), ("char_bleu", self.letters)):
            sums = resamples @ counts
            found |= {f"{name}_{n}": bleu(sums, n) for n in range(1, ORDERS + 1)}
        gains = [found["bleu_2"] - bleu(resamples @ counts, 2) for counts in self.rotated]
        found["gain"] = sum(gains, np.zeros(len(resamples))) / max(1, len(gains))
        found |= {f"distinct_{n}": distinct(self.replies, n, resamples) for n in (1, 2)}
        return found | {name: resamples @ row / len(row) for name, row in self.means.items()}

    @cached_property
    def draws(self) -> Draws:
        return self.measured(weights(len(self.replies)))

    def values(self) -> dict[str, float]:
        """The figures alone, which costs no resampling."""
        once = np.ones((1, len(self.replies)))
        return {name: float(row[0]) for name, row in self.measured(once).items()}

    def estimates(self) -> dict[str, Estimate]:
        return estimates(self.draws)

    def minus(self, other: "Statistics") -> dict[str, Estimate]:
        """Paired differences from another replier on the same pairs."""
        return differences(self.draws, other.draws)


def statistics(
    queries: Sequence[str],
    replies: Sequence[str],
    references: Sequence[str],
    recalled: np.ndarray | None = None,
) -> Statistics:
    """For one or more pairs. `recalled` is from `recall.recalled`, where the replier can rank."""
    said, wanted = ([words_of(text) for text in side] for side in (replies, references))
    letters = [[tuple(characters(text)) for text in side] for side in (replies, references)]
    rotated = [count_pairs(said, wanted[by:] + wanted[:by]) for by in rotations(len(wanted))]
    commonest = dict(Counter(replies).most_common(COMMONEST))
    means = {
        "echo": [is_echo(query, reply) for query, reply in zip(queries, replies, strict=True)],
        # Chosen once: a resample repeats replies, and would make any replier look repetitive.
        "top_10": [reply in commonest for reply in replies],
        "length": [len(reply) for reply in letters[0]],
        "empty": [not reply for reply in said],
    }
    arrays = {name: np.array(row, dtype=float) for name, row in means.items()}
    if recalled is not None:
        arrays["recall"] = recalled.astype(float)
    return Statistics(
        count_pairs(said, wanted), count_pairs(*letters), np.array(rotated), said, arrays
    )


@cache
def stock_segmenter() -> Segmenter:
    """Never the user's dictionary, which would make scores incomparable."""
    return Segmenter()


def words_of(text: str) -> Tokens:
    return tuple(content_words(stock_segmenter().cut(text)))


def rotations(examples: int) -> list[int]:
    """Spread evenly, since neighbouring rows of a file may be about the same thing."""
    return sorted({examples * step // (ROTATIONS + 1) for step in range(ROTATIONS + 1)} - {0})


def count_pairs(replies: Sequence[Tokens], references: Sequence[Tokens]) -> np.ndarray:
    return np.array([bleu_counts(*pair) for pair in zip(replies, references, strict=True)], float)


@lru_cache(2**17)  # systems, and trials of one system, give many of the same replies
def bleu_counts(reply: Tokens, reference: Tokens) -> tuple[int, ...]:
    """The two lengths, the matches of each order, and the reply's n-grams of each order."""
    score = SACREBLEU.corpus_score([" ".join(reply)], [[" ".join(reference)]])
    return (score.sys_len, score.ref_len, *score.counts, *score.totals)


def bleu(sums: np.ndarray, order: int) -> np.ndarray:
    """Corpus BLEU for each row of summed `bleu_counts`."""
    scores = [
        BLEU.compute_bleu(counts[:order], counts[ORDERS:], said, wanted, max_ngram_order=order)
        for said, wanted, *counts in sums.astype(int).tolist()
    ]
    return np.array([score.score for score in scores])


def distinct(replies: Sequence[Tokens], order: int, resamples: np.ndarray) -> np.ndarray:
    """Different n-grams over the number of words produced.

    A resample repeats replies, so counting it afresh would give a third less than the truth.
    Instead each example moves the figure by as much as leaving it out does.
    """
    grams = [{reply[at : at + order] for at in range(len(reply) - order + 1)} for reply in replies]
    holders = Counter(gram for held in grams for gram in held)
    own = np.array([sum(holders[gram] == 1 for gram in held) for held in grams])
    lengths = np.array([len(reply) for reply in replies])
    total = max(1, lengths.sum())
    value = len(holders) / total
    return np.clip(value + (resamples - 1) @ (own - value * lengths) / total, 0, 1)
