"""Whether a query asks a curated question, in its words or in others."""

import re

from ..text.terms import hit_stop_words, terms
from .turn import Candidate, Turn, View

SUBJECT = re.compile("[我你他这]")
SAME_SUBJECT = str.maketrans("咱您她它那", "我你他他这")
# Beside ordinary chat, a query with other terms than the question must mean this nearly the same.
SAME_MEANING = 0.88
# With only curated answers to give, this share of `chat.curated_closeness` is enough.
ALONE = 2 / 3


def covers(view: View, turn: Turn, candidate: Candidate) -> bool:
    if candidate.is_asked:
        return True
    parts, bar = view.parts, view.parts.settings.curated_closeness
    if candidate.closeness < ALONE * bar or changes_subject(turn.query, candidate.context):
        return False
    if not view.visible.ordinary.rows.any():
        return True
    row = candidate.row or 0
    meaning = parts.dense("contexts").vectors([parts.corpus.context_ids[row]])[0] @ turn.vector
    asked, stored = (
        set(terms(words, hit_stop_words()))
        for words in (turn.words, parts.corpus.value("context_words", row))
    )
    return candidate.closeness >= bar and (asked == stored or meaning >= SAME_MEANING)


def changes_subject(query: str, question: str) -> bool:
    """他叫什么名字 is no way of asking 你叫什么名字, though every measure puts them close."""
    asked, stored = (set(SUBJECT.findall(t.translate(SAME_SUBJECT))) for t in (query, question))
    return bool(asked - stored and stored - asked)
