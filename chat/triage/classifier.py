"""What kind of message a text is: a cry for help, a declined topic, a question for the owner."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...settings.triage import TOPICS
from .encoder import SentenceEncoder
from .grams import gram_matrix, letters_of, unit_rows
from .logistic import Features, Logistic
from .sure import SURE_KINDS, matches

KINDS = ("crisis", *TOPICS, "own topic", "for owner", "noise")
WINDOW = 140  # characters: the longest examples. A longer text is judged by its parts too.


def message_features(texts: Sequence[str], encoder: SentenceEncoder | None) -> Features:
    # The ends are marked, since a last 吗 or 不 makes a question.
    grams = unit_rows(gram_matrix([f"^{letters_of(text)}$" for text in texts]))
    return Features(grams, encoder(texts) if encoder else np.empty((len(texts), 0)))


def classify(
    texts: Sequence[str], models: Mapping[str, Logistic], encoder: SentenceEncoder | None
) -> list[dict[str, float]]:
    """For each text, the probability of each kind that there is a model for."""
    parts = [*map(windows, texts)]
    features = message_features([part for own in parts for part in own], encoder)
    starts = np.cumsum([0, *map(len, parts)])[:-1]
    table = {k: np.maximum.reduceat(models[k](features), starts) for k in KINDS if k in models}
    return [
        {kind: float(column[at]) for kind, column in table.items()}
        | {kind: 1.0 for kind in SURE_KINDS if matches(kind, text)}
        for at, text in enumerate(texts)
    ]


def windows(text: str) -> list[str]:
    """Parts that overlap, so that one sentence is not drowned in a long message."""
    if len(text) <= WINDOW:
        return [text]
    return [text[start : start + 80] for start in range(0, len(text) - 20, 60)]
