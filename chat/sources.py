"""The paper's candidate sources: retrieval and generation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from ..storage.forgotten import BLANK
from ..text.safety import holds_any, unsafe_reason
from ..text.terms import characters, hit_stop_words, terms
from .search import Hits
from .turn import Candidate, Turn, View


def stored(view: View, rows: Sequence[int], similarities: Sequence[float]) -> list[Candidate]:
    columns = view.parts.corpus.values(rows, "response", "curated", "context", "response_words")
    return [
        Candidate(text, "curated" if own else "retrieved", context, near, words=words, row=row)
        for row, near, text, own, context, words in zip(rows, similarities, *columns, strict=True)
    ]


def add_first_replies(view: View, turns: Sequence[Turn], found: Sequence[Hits]) -> None:
    for turn, hits in zip(turns, found, strict=True):
        rows = view.visible.row_of_context[[context for context, _ in hits]].tolist()
        turn.candidates += stored(view, rows, [similarity for _, similarity in hits])


@dataclass(frozen=True)
class SiameseRetrieval:
    """The first reply of each of the K nearest contexts."""

    k: int | None = None  # the release's `chat.k`

    def __call__(self, view: View, turns: Sequence[Turn]) -> None:
        parts = view.parts
        queries = parts.retriever.contexts([turn.words for turn in turns])
        k = self.k or parts.settings.k
        add_first_replies(
            view, turns, parts.dense("siamese").search(queries, k, view.visible.contexts)
        )


@dataclass(frozen=True)
class TfIdfRetrieval:
    k: int | None = None

    def __call__(self, view: View, turns: Sequence[Turn]) -> None:
        parts = view.parts
        queries = [parts.tfidf("words").vector(terms(t.words, hit_stop_words())) for t in turns]
        k = self.k or parts.settings.k
        add_first_replies(
            view, turns, parts.lexical("words").search(queries, k, view.visible.contexts)
        )


@dataclass(frozen=True)
class Generation:
    """A reply to the query, and one to each context retrieved so far."""

    network: str = "generator"
    from_contexts: bool = True
    per_input: int = 1  # how many of a beam's replies are kept

    def __call__(self, view: View, turns: Sequence[Turn]) -> None:
        parts = view.parts
        inputs: list[tuple[Turn, str, Sequence[str], float | None]] = []
        for turn in turns:
            inputs.append((turn, turn.query, turn.words, None))
            for found in turn.candidates if self.from_contexts else ():
                words = parts.corpus.value("context_words", found.row or 0)
                inputs.append((turn, found.context, words, found.context_similarity))
        texts = [words for _, _, words, _ in inputs]
        beams = parts.generator(self.network).generate(texts, parts.settings.beam_width)
        for (turn, context, _, similarity), beam in zip(inputs, beams, strict=True):
            for text in islice(filter(partial(may_say, view), beam), self.per_input):
                words = parts.segmenter.cut(text)
                turn.candidates.append(
                    Candidate(text, "generated", context, similarity, words=words)
                )


def may_say(view: View, text: str) -> bool:
    """Stored replies passed these checks when they were cleaned and masked."""
    blocked = holds_any(text, view.parts.settings.block_words)
    forgotten = BLANK in text or view.parts.forgotten.holds(text)
    return bool(characters(text)) and not (blocked or forgotten) and unsafe_reason(text) is None
