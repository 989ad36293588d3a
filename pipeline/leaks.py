"""The leak audit: held-out pairs that the training data gives away."""

from collections import defaultdict
from difflib import SequenceMatcher

import pandas as pd

from ..text.normalize import fingerprint

ALIKE = 0.8


def leak_kinds(held_out: pd.DataFrame, train: pd.DataFrame) -> list[str]:
    """For each held-out pair: "exact", "near" or "".

    A near leak has a training pair's context, punctuation apart, or its reply under a like context.
    """
    replies = {fingerprint(reply) for reply in held_out.response}
    contexts = {fingerprint(context) for context in train.context.unique()}
    same_reply: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for pair in zip(train.context, train.response, strict=True):
        if (reply := fingerprint(pair[1])) in replies:
            same_reply[reply].append(pair)

    def kind(context: str, response: str) -> str:
        suspects = same_reply[fingerprint(response)]
        if (context, response) in suspects:
            return "exact"
        if fingerprint(context) in contexts or any(alike(context, c) for c, _ in suspects):
            return "near"
        return ""

    return list(map(kind, held_out.context, held_out.response))


def alike(one: str, other: str) -> bool:
    matcher = SequenceMatcher(None, one, other, autojunk=False)
    return matcher.quick_ratio() >= ALIKE and matcher.ratio() >= ALIKE
