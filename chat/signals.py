"""The signals that `default` scores a reply by. `calibrate` fits their weights."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..text.terms import character_grams, content_words
from ..text.tfidf import cosine
from .turn import Candidate, Turn, View

SIGNALS = ("fit", "overlap", "agreement", "length", "question", "closeness")
PAIR_WORTH = 6  # a shared pair of words against a shared word: it is rarer, and says more
QUESTION = re.compile("[?？吗]")
FADE = 15  # per unit of fit below the pool's median


def signals(
    view: View, turns: Sequence[Turn], replies: Sequence[Sequence[Candidate]]
) -> list[np.ndarray]:
    """For each turn, [replies, signals]."""
    vectors = reply_vectors(view, [reply for row in replies for reply in row])
    sections = np.split(vectors, np.cumsum([len(row) for row in replies])[:-1])
    return [turn_signals(view, *each) for each in zip(turns, replies, sections, strict=True)]


def reply_vectors(view: View, replies: Sequence[Candidate]) -> np.ndarray:
    """Stored replies were encoded when they were indexed."""
    parts, index = view.parts, view.parts.dense("replies")
    rows = np.array([-1 if reply.row is None else reply.row for reply in replies], dtype=int)
    vectors = index.vectors(parts.corpus.reply_ids[rows])
    if new := [reply.words for reply in replies if reply.row is None]:
        vectors[rows < 0] = parts.ranker.replies(new)
    return vectors


def turn_signals(
    view: View, turn: Turn, replies: Sequence[Candidate], vectors: np.ndarray
) -> np.ndarray:
    tfidf = view.parts.tfidf("characters")
    query = tfidf.vector(character_grams(turn.words))
    # The stored candidates are a sample of what people say to such a query.
    voters = {c.text: grams(tuple(c.words)) for c in turn.candidates if c.source == "retrieved"}
    votes = Counter(gram for held in voters.values() for gram in held)
    closeness: dict[str, float] = {}
    for found in turn.candidates:
        if found.row is not None:
            closeness[found.text] = max(closeness.get(found.text, 0), found.closeness)
    # A reply that answers no stored context neither gains nor loses by it.
    neutral = float(np.median(list(closeness.values()) or [0]))
    rows = []
    for reply, fit in zip(replies, (vectors @ turn.vector).tolist(), strict=True):
        own = reply.text in voters  # no reply votes for itself
        held = grams(tuple(reply.words))
        agreement = sum(worth * (votes[gram] - own) for gram, worth in held.items())
        overlap = cosine(query, tfidf.vector(character_grams(reply.words)))
        question, close = bool(QUESTION.search(reply.text)), closeness.get(reply.text, neutral)
        length = len(content_words(reply.words))
        rows.append((fit, overlap, agreement / max(1, len(voters)), length, question, close))
    table = np.array(rows).reshape(-1, len(SIGNALS))
    # These three part replies that fit. Without fading, agreement would lift any bland reply.
    table[:, 2:5] *= np.exp(FADE * np.minimum(0, table[:, :1] - usual_fit(view, turn)))
    return table


def usual_fit(view: View, turn: Turn) -> float:
    retrieved = [candidate for candidate in turn.candidates if candidate.source == "retrieved"]
    return float(np.median(reply_vectors(view, retrieved) @ turn.vector)) if retrieved else 0.0


@lru_cache(2**15)
def grams(words: tuple[str, ...]) -> dict[str | tuple[str, str], int]:
    """A reply's words and pairs of words, each with its worth."""
    content = content_words(words)
    return {**dict.fromkeys(content, 1), **dict.fromkeys(pairwise(content), PAIR_WORTH)}


def merit(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The part of a score that compares across queries, and that confidence rests on."""
    return table @ (weights * np.isin(SIGNALS, ["fit", "closeness"]))
