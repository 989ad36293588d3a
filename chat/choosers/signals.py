"""The signals that `default` scores a reply by. `calibrate` fits their weights."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise, repeat
from operator import mul
from statistics import median
from typing import NamedTuple

import numpy as np

from ...text.terms import content_words
from ...text.tfidf import Occurrences
from ..turn import Candidate, SearchScope, Turn

PAIR_WORTH = 6  # a shared pair of words against a shared word: it is rarer, and says more
QUESTION = re.compile("[?？吗]")
FADE = 15  # per unit of fit below the pool's median


def signals(
    scope: SearchScope, turns: Sequence[Turn], replies: Sequence[Sequence[Candidate]]
) -> list[np.ndarray]:
    """For each turn, [replies, signals]."""
    # One pass of the ranker for all the replies that are not stored. It remembers them.
    scope.assets.ranker.replies([c.words for row in replies for c in row if c.row is None])
    return [turn_signals(scope, *each) for each in zip(turns, replies, strict=True)]


def turn_signals(scope: SearchScope, turn: Turn, replies: Sequence[Candidate]) -> np.ndarray:
    retrieved = [candidate for candidate in turn.candidates if candidate.source == "retrieved"]
    fit, retrieved_fit = np.split(fits(scope, turn, [*replies, *retrieved]), [len(replies)])
    query, texts = "".join(turn.words), ["".join(reply.words) for reply in replies]
    table = np.column_stack(
        [
            fit,
            scope.assets.tfidf("characters").cosines(query, texts, Occurrences.of_grams),
            agreements(retrieved, replies),
            [grams(tuple(reply.words)).length for reply in replies],
            [bool(QUESTION.search(reply.text)) for reply in replies],
            closenesses(turn, replies),
        ]
    )
    # These three part replies that fit. Without fading, agreement would lift any bland reply.
    usual = median(retrieved_fit.tolist() or [0])
    table[:, 2:5] *= np.exp(FADE * np.minimum(0, table[:, :1] - usual))
    return table


def fits(scope: SearchScope, turn: Turn, replies: Sequence[Candidate]) -> np.ndarray:
    """The ranker's cosine for each reply. Stored ones were encoded when they were indexed."""
    assets = scope.assets
    rows = np.array([-1 if reply.row is None else reply.row for reply in replies], dtype=int)
    vectors = assets.dense("replies").vectors(assets.corpus.reply_ids[rows])
    if new := [reply.words for reply in replies if reply.row is None]:
        vectors[rows < 0] = assets.ranker.replies(new)
    return np.einsum("nd,d->n", vectors, turn.vector)


def agreements(retrieved: Sequence[Candidate], replies: Sequence[Candidate]) -> list[float]:
    """How much each reply shares with the retrieved ones: what people say to such a query."""
    voters = {candidate.text: grams(tuple(candidate.words)).votes for candidate in retrieved}
    votes = Counter(chain.from_iterable(voters.values()))

    def agreement(reply: Candidate) -> float:
        held = grams(tuple(reply.words))
        total = sum(map(mul, map(votes.get, held.votes, repeat(0)), held.worths))
        own = sum(held.worths) if reply.text in voters else 0  # no reply votes for itself
        return (total - own) / max(1, len(voters))

    return [*map(agreement, replies)]


def closenesses(turn: Turn, replies: Sequence[Candidate]) -> list[float]:
    closeness: dict[str, float] = {}
    for found in turn.candidates:
        if found.row is not None:
            closeness[found.text] = max(closeness.get(found.text, 0), found.closeness)
    # A reply that answers no stored context neither gains nor loses by it.
    neutral = median(closeness.values() or [0])
    return [closeness.get(reply.text, neutral) for reply in replies]


class Grams(NamedTuple):
    length: int  # in words
    votes: tuple[str | tuple[str, str], ...]  # its distinct words and pairs of words
    worths: tuple[int, ...]


@lru_cache(2**15)
def grams(words: tuple[str, ...]) -> Grams:
    content = content_words(words)
    singles, pairs = {*content}, {*pairwise(content)}
    worths = (1,) * len(singles) + (PAIR_WORTH,) * len(pairs)
    return Grams(len(content), (*singles, *pairs), worths)
