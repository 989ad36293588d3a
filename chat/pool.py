"""The candidates of `default`: replies to like questions, and replies found directly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..text.terms import character_grams
from .search.lexical import Match
from .sources import stored
from .turn import SAME_QUESTION, SearchScope, Turn


@dataclass(frozen=True)
class Pool:
    """How many candidates each search gives. They are scored alike, wherever they came from."""

    lexical: int = 15
    semantic: int = 40
    direct: int = 40

    def __call__(self, scope: SearchScope, turns: Sequence[Turn]) -> None:
        assets, ordinary = scope.assets, scope.visible.ordinary
        texts = [turn.words for turn in turns]
        # Stored contexts were read without their earlier turns, so the query is too.
        alone = assets.ranker.contexts(texts)
        whole = assets.ranker.contexts(texts, histories=[turn.earlier for turn in turns])
        contexts = assets.dense("contexts").search(alone, self.semantic, ordinary.contexts)
        replies = assets.dense("replies").search(whole, self.direct, ordinary.replies)
        for turn, vector, semantic, direct in zip(turns, alone, contexts, replies, strict=True):
            rows = {
                "semantic": ordinary.row_of_context[[item for item, _ in semantic]].tolist(),
                "direct": ordinary.row_of_reply[[item for item, _ in direct]].tolist(),
            }
            self.add_stored(scope, turn, vector, rows)

    def add_stored(
        self, scope: SearchScope, turn: Turn, vector: np.ndarray, dense: dict[str, list[int]]
    ) -> None:
        assets, ordinary = scope.assets, scope.visible.ordinary
        query = assets.tfidf("characters").vector(character_grams(turn.words))
        spelling = Match(assets.lexical("characters"), query)
        lexical = [context for context, _ in spelling.best(self.lexical, ordinary.contexts)]
        rows_by_source = {
            SAME_QUESTION: ordinary.rows_asking(turn.query),
            "lexical": ordinary.row_of_context[lexical].tolist(),
        }
        sources: dict[int, list[str]] = {}
        for source, rows in (rows_by_source | dense).items():
            for row in rows:
                sources.setdefault(row, []).append(source)
        # Closeness needs both meaning and spelling, since either alone is easily fooled.
        contexts = assets.corpus.context_ids[list(sources)]
        meanings = assets.dense("contexts").vectors(contexts) @ vector
        closeness = np.sqrt((meanings * spelling.cosines(contexts)).clip(0, 1)).tolist()
        turn.candidates = stored(scope, list(sources), closeness)
        for candidate, names, meaning in zip(
            turn.candidates, sources.values(), meanings.tolist(), strict=True
        ):
            candidate.found_by, candidate.context_meaning = names, meaning
