"""The paper's candidate sources: retrieval and generation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..storage.forgotten import BLANK
from ..text.safety import holds_any, unsafe_reason
from ..text.terms import characters, hit_stop_words, terms
from .search.selection import Hits
from .turn import Candidate, SearchScope, Turn


def stored(
    scope: SearchScope, rows: Sequence[int], similarities: Sequence[float]
) -> list[Candidate]:
    columns = scope.assets.corpus.values(rows, "response", "context", "response_words")
    return [
        Candidate(text, "retrieved", context, near, words=words, row=row)
        for row, near, text, context, words in zip(rows, similarities, *columns, strict=True)
    ]


def add_first_replies(scope: SearchScope, turns: Sequence[Turn], found: Sequence[Hits]) -> None:
    for turn, hits in zip(turns, found, strict=True):
        rows = scope.visible.ordinary.row_of_context[[context for context, _ in hits]].tolist()
        turn.candidates += stored(scope, rows, [similarity for _, similarity in hits])


@dataclass(frozen=True)
class SiameseRetrieval:
    """The first reply of each of the K nearest contexts."""

    k: int | None = None  # the release's `chat.k`

    def __call__(self, scope: SearchScope, turns: Sequence[Turn]) -> None:
        assets = scope.assets
        queries = assets.retriever.contexts([turn.words for turn in turns])
        k = self.k or assets.settings.k
        add_first_replies(
            scope,
            turns,
            assets.dense("siamese").search(queries, k, scope.visible.ordinary.contexts),
        )


@dataclass(frozen=True)
class TfIdfRetrieval:
    k: int | None = None

    def __call__(self, scope: SearchScope, turns: Sequence[Turn]) -> None:
        assets = scope.assets
        queries = [assets.tfidf("words").vector(terms(t.words, hit_stop_words())) for t in turns]
        k = self.k or assets.settings.k
        add_first_replies(
            scope,
            turns,
            assets.lexical("words").search(queries, k, scope.visible.ordinary.contexts),
        )


class Input(NamedTuple):
    """What the generator answers: a turn's query, or a context retrieved for it."""

    turn: Turn
    text: str
    words: Sequence[str]
    similarity: float | None = None
    ahead: str = ""  # its reply, if that was written when the release was built


@dataclass(frozen=True)
class Generation:
    """A reply to the query, and one to each context retrieved so far."""

    network: str = "generator"
    from_contexts: bool = True

    def __call__(self, scope: SearchScope, turns: Sequence[Turn]) -> None:
        assets = scope.assets
        inputs = [Input(turn, turn.query, turn.words) for turn in turns]
        for turn in turns if self.from_contexts else ():
            rows = [found.row or 0 for found in turn.candidates]
            (contexts,) = assets.corpus.values(rows, "context_words") if rows else [[]]
            for found, row, words in zip(turn.candidates, rows, contexts, strict=True):
                ahead = self.written_ahead(scope, row)
                inputs.append(Input(turn, found.context, words, found.context_similarity, ahead))
        texts = [each.words for each in inputs if not each.ahead]
        beams = iter(assets.generator(self.network).generate(texts, assets.settings.beam_width))
        for turn, context, _, similarity, ahead in inputs:
            allowed = [ahead] if ahead else filter(partial(may_say, scope), next(beams))
            if text := next(iter(allowed), ""):
                words = assets.segmenter.cut(text)
                turn.candidates.append(
                    Candidate(text, "generated", context, similarity, words=words)
                )

    def written_ahead(self, scope: SearchScope, row: int) -> str:
        """Only the best of a beam is stored, so one that may not be said is searched for anew."""
        assets = scope.assets
        if self.network != "generator" or assets.written is None:
            return ""
        text = assets.generator().text(assets.written[assets.corpus.context_ids[row]].tolist())
        return text if may_say(scope, text) else ""


def may_say(scope: SearchScope, text: str) -> bool:
    """Whether a generated text may be said. Stored replies were checked by cleaning and masks."""
    blocked = holds_any(text, scope.assets.settings.block_words)
    forgotten = BLANK in text or scope.assets.has_forgotten(text)
    return bool(characters(text)) and not (blocked or forgotten) and unsafe_reason(text) is None
