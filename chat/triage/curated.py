"""Whether a query asks a curated question, in its words or in others."""

import re

from ...text.terms import hit_stop_words, terms
from ..turn import Candidate, SearchScope, Turn

# Small words that every measure of closeness underrates, each group by what its members mean.
SUBJECTS = re.compile("([我咱])|([你您])|([他她它])|([这那])")
QUESTION_WORDS = re.compile(
    "(为什么|为啥|为何)|(怎么|怎样|如何|咋)|(哪里|哪儿)|(什么时候|啥时候|哪天)"
)
# Beside ordinary chat, a query with other terms than the question must mean this nearly the same.
SAME_MEANING = 0.88


def covers(scope: SearchScope, turn: Turn, candidate: Candidate) -> bool:
    if candidate.is_asked:
        return True
    assets, bar = scope.assets, scope.assets.settings.curated_closeness
    if candidate.closeness < bar or asks_otherwise(turn.query, candidate.context):
        return False
    if not scope.visible.ordinary.count:
        return True
    row = candidate.row or 0
    meaning = assets.dense("contexts").vectors([assets.corpus.context_ids[row]])[0] @ turn.vector
    asked, stored = (
        set(terms(words, hit_stop_words()))
        for words in (turn.words, assets.corpus.value("context_words", row))
    )
    return asked == stored or meaning >= SAME_MEANING


def asks_otherwise(query: str, question: str) -> bool:
    """他叫什么 is no way of asking 你叫什么, nor 为什么退货 of asking 怎么退货."""
    for pattern in (SUBJECTS, QUESTION_WORDS):
        asked, stored = ({m.lastindex for m in pattern.finditer(t)} for t in (query, question))
        if asked - stored and stored - asked:
            return True
    return False
