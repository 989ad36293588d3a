"""What passes from candidate sources to choosers, and what the caller gets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ..text.wording import Wording, both_languages
from .assets import ReleaseAssets
from .corpus import Visible
from .tokens import Words

SAME_QUESTION = "same question"
NO_NOTE = Wording()
INTERNAL = ("words", "row", "context_meaning")  # fields of a candidate that no client is shown


@dataclass
class Candidate:
    text: str
    source: str  # "retrieved", "generated", or a step of triage such as "curated"
    context: str = ""  # the stored context that it answers, or the generator's input
    context_similarity: float | None = None  # of that context to the query
    score: float = 0.0  # the chooser's; under `paper`, TF-IDF similarity to the query
    signals: dict[str, float] = field(default_factory=dict)  # what the score is made of
    found_by: list[str] = field(default_factory=list)  # the searches of `default`
    note: Wording = NO_NOTE  # why it was put forward or passed over
    words: Words = field(default=(), repr=False)
    row: int | None = field(default=None, repr=False)  # in the corpus, if it is stored
    context_meaning: float = field(default=0.0, repr=False)  # the ranker's part of that similarity
    ruled_out: bool = False  # it may not be the reply, whatever its score; the note says why

    @property
    def is_asked(self) -> bool:
        return SAME_QUESTION in self.found_by

    @property
    def closeness(self) -> float:
        return 1.0 if self.is_asked else self.context_similarity or 0.0

    def as_json(self) -> dict[str, Any]:
        fields = {name: v for name, v in vars(self).items() if name not in INTERNAL}
        return fields | both_languages("note", self.note)


@dataclass
class Turn:
    query: str  # normalised
    words: Words
    history: Sequence[str] = ()
    candidates: list[Candidate] = field(default_factory=list)
    earlier: Sequence[str] = ()  # the last of the history, normalised, for the ranker to read


class Choice(NamedTuple):
    winner: Candidate
    why: Wording
    confidence: float | None = None
    suggestions: Sequence[str] = ()


class Outcome(NamedTuple):
    """A choice, with the candidates that it was made among."""

    choice: Choice
    candidates: Sequence[Candidate]


class SearchScope(NamedTuple):
    """A release, with the rows that may be used."""

    assets: ReleaseAssets
    visible: Visible


Source = Callable[[SearchScope, Sequence[Turn]], None]  # adds candidates to each turn


class Chooser(Protocol):
    def score(
        self, scope: SearchScope, turns: Sequence[Turn], replies: Sequence[Sequence[Candidate]]
    ) -> None:
        """Set the score of each turn's replies: its own candidates, or any others."""

    def choose(self, scope: SearchScope, turn: Turn) -> Choice:
        """Pick among the turn's scored candidates."""


@dataclass(frozen=True)
class Reply:
    query: str
    text: str
    source: str
    why: Wording
    confidence: float | None  # of the systems, only `default` gives one
    system: str
    release: str
    candidates: Sequence[Candidate]
    suggestions: list[str] = field(default_factory=list)  # the curated questions offered

    def as_json(self) -> dict[str, Any]:
        fields = {"reply" if name == "text" else name: v for name, v in vars(self).items()}
        candidates = [candidate.as_json() for candidate in self.candidates]
        return fields | both_languages("why", self.why) | {"candidates": candidates}
