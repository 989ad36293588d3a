"""The signals that `default` scores a reply by. docs/bot.md says what each is for."""

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from ...models.interaction import partners
from ...models.ranker import CONTEXT, REPLY, TEMPERATURE, pooled
from ...text.terms import characters
from ...text.tfidf import Occurrences
from ..assets import ReleaseAssets
from ..turn import Candidate, SearchScope, Turn

QUESTION = re.compile("[?？吗]|什么|怎么|哪|啥|多少|几|谁")
THIRD_PERSON = re.compile("[他她它]")
SAMPLED = 512  # stored replies that stand for all

Signals = dict[str, np.ndarray]  # by name, a value for each of a turn's replies


def query_vectors(scope: SearchScope, turns: Sequence[Turn]) -> list[torch.Tensor]:
    """The token vectors of each query, read with its earlier turns."""
    ranker = scope.assets.ranker
    return ranker.token_vectors([ranker.key(CONTEXT, turn.words, turn.earlier) for turn in turns])


def quick_signals(scope: SearchScope, turns: Sequence[Turn]) -> list[Signals]:
    """The signals of each turn's stored candidates that need no pass of the ranker over them."""
    index, reply_ids = scope.assets.dense("replies"), scope.assets.corpus.reply_ids
    found = []
    for turn, query in zip(turns, query_vectors(scope, turns), strict=True):
        vectors = index.vectors(reply_ids[[found.row or 0 for found in turn.candidates]])
        fit = np.einsum("nd,d->n", vectors, pooled(query).numpy())
        found.append({"fit": fit} | text_signals(scope, turn, turn.candidates))
    return found


def all_signals(
    scope: SearchScope, turns: Sequence[Turn], replies: Sequence[Sequence[Candidate]]
) -> list[Signals]:
    """Every signal of each turn's replies, which the ranker reads in one pass."""
    ranker = scope.assets.ranker
    read = iter(ranker.token_vectors([ranker.key(REPLY, c.words) for row in replies for c in row]))
    return [
        ranker_signals(scope, query, [next(read) for _ in row]) | text_signals(scope, turn, row)
        if row
        else {}
        for turn, query, row in zip(turns, query_vectors(scope, turns), replies, strict=True)
    ]


def ranker_signals(scope: SearchScope, query: torch.Tensor, replies: list[torch.Tensor]) -> Signals:
    padded, vector = pad_sequence(replies, batch_first=True).float(), pooled(query).numpy()
    coverage, support = (side[0].numpy() for side in partners(query[None].float(), padded))
    fit = np.einsum("nd,d->n", pooled(padded).numpy(), vector).astype(float)
    lift = fit - usual_fit(scope.assets, vector)
    return {"fit": fit, "support": support, "coverage": coverage, "lift": lift}


def usual_fit(assets: ReleaseAssets, query: np.ndarray) -> float:
    """The soft maximum of the query's fit to any stored reply. A weak ranker likes them all."""

    def sample() -> np.ndarray:
        index = assets.dense("replies")
        return index.vectors(np.linspace(0, len(index.codes) - 1, SAMPLED, dtype=int))

    fits = np.einsum("nd,d->n", assets.once("sampled replies", sample), query)
    return float(TEMPERATURE * np.log(np.exp(fits / TEMPERATURE).mean()))


def text_signals(scope: SearchScope, turn: Turn, replies: Sequence[Candidate]) -> Signals:
    """Those that set a reply beside its stored context are 0 for one that has none."""
    query, texts = turn.query, ["".join(reply.words) for reply in replies]
    heard = set(query).union(*turn.earlier if scope.assets.ranker.reads_history else ())
    form = form_of(query)
    asks, has_third = form[0], any(map(THIRD_PERSON.match, heard))
    unheard = [set(characters(reply.text)) - heard for reply in replies]
    borrowed = [new & set(reply.context) for new, reply in zip(unheard, replies, strict=True)]
    found = {
        "overlap": scope.assets.tfidf("characters").cosines(query, texts, Occurrences.of_grams),
        "closeness": [reply.closeness for reply in replies],
        "meaning": [reply.context_meaning for reply in replies],
        "novelty": np.sqrt([*map(len, unheard)]),
        "borrowed": np.sqrt([*map(len, borrowed)]),
        "mismatch": [mismatch(form, reply.context) for reply in replies],
        "stranger": [not has_third and bool(THIRD_PERSON.search(text)) for text in texts],
        "question": [asks and bool(QUESTION.search(text)) for text in texts],
    }
    return {name: np.asarray(values, float) for name, values in found.items()}


def form_of(text: str) -> tuple[bool, bool, bool]:
    """Whether it asks, speaks of the listener, and speaks of the speaker."""
    return bool(QUESTION.search(text)), "你" in text, "我" in text


def mismatch(form: tuple[bool, ...], context: str) -> int:
    return sum(a != b for a, b in zip(form, form_of(context), strict=True)) if context else 0
