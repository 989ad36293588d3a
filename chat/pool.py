"""The candidates of `default`: replies to like questions, found directly, and generated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..text.terms import character_grams
from .search.lexical import Match
from .sources import Generation, stored
from .turn import SAME_QUESTION, SearchScope, Turn


@dataclass(frozen=True)
class Pool:
    """How many candidates each source gives. They are scored alike, wherever they came from."""

    siamese: int = 5
    lexical: int = 10
    semantic: int = 25
    direct: int = 60
    generated: int = 5

    def __call__(self, scope: SearchScope, turns: Sequence[Turn]) -> None:
        assets, ordinary = scope.assets, scope.visible.ordinary
        texts = [turn.words for turn in turns]
        if self.generated and ordinary.count:
            Generation(per_input=self.generated)(scope, turns)
        vectors = assets.ranker.contexts(texts)
        siamese, contexts = assets.retriever.contexts(texts), assets.dense("contexts")
        found = {
            "siamese": assets.dense("siamese").search(siamese, self.siamese, ordinary.contexts),
            "semantic": contexts.search(vectors, self.semantic, ordinary.contexts),
            "direct": assets.dense("replies").search(vectors, self.direct, ordinary.replies),
        }
        for at, turn in enumerate(turns):
            turn.vector = vectors[at]
            items = {name: [item for item, _ in hits[at]] for name, hits in found.items()}
            self.add_stored(scope, turn, items)

    def add_stored(self, scope: SearchScope, turn: Turn, items: dict[str, list[int]]) -> None:
        assets, ordinary = scope.assets, scope.visible.ordinary
        query = assets.tfidf("characters").vector(character_grams(turn.words))
        spelling = Match(assets.lexical("characters"), query)
        lexical = [context for context, _ in spelling.best(self.lexical, ordinary.contexts)]
        rows_by_source = {
            SAME_QUESTION: ordinary.rows_asking(turn.query),
            "lexical": ordinary.row_of_context[lexical].tolist(),
            "semantic": ordinary.row_of_context[items["semantic"]].tolist(),
            "siamese": ordinary.row_of_context[items["siamese"]].tolist(),
            "direct": ordinary.row_of_reply[items["direct"]].tolist(),
        }
        sources: dict[int, list[str]] = {}
        for source, rows in rows_by_source.items():
            for row in rows:
                sources.setdefault(row, []).append(source)
        # Closeness needs both meaning and spelling, since either alone is easily fooled.
        contexts = assets.corpus.context_ids[list(sources)]
        meaning = assets.dense("contexts").vectors(contexts) @ turn.vector
        closeness = np.sqrt((meaning * spelling.cosines(contexts)).clip(0, 1)).tolist()
        found = stored(scope, list(sources), closeness)
        for candidate, names in zip(found, sources.values(), strict=True):
            candidate.found_by = names
        # A generator that has learnt a stored reply by heart has written nothing new.
        known = {candidate.text for candidate in found}
        turn.candidates = found + [c for c in turn.candidates if c.text not in known]
