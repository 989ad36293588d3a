"""`Bot`: triage a message and, if it is small talk, gather candidates, score them and choose."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..storage.errors import UserError
from ..storage.releases import Release, open_release
from ..storage.workspace import Workspace
from ..text.normalize import normalize_query
from ..text.wording import Wording
from .assets import ReleaseAssets
from .corpus import Visible
from .forgetting import Watch, catch_up, obeying
from .query import checked_query, recent
from .systems import SYSTEMS, System
from .threads import in_threads
from .triage import steps
from .triage.reading import Message, TriageModels
from .turn import Candidate, Choice, Outcome, Reply, SearchScope, Turn

BATCH = 128  # queries that one thread works on
# The first of these that applies gives the reply. A message that passes them all is small talk.
TRIAGE = (
    steps.crisis,
    steps.curated,
    steps.declined,
    steps.suggestion,
    steps.after_crisis,
    steps.fallback,
)


class Bot:
    """Answers from one release. Safe to share between threads."""

    def __init__(
        self,
        assets: ReleaseAssets,
        release: str = "",
        hidden: np.ndarray | None = None,
        watch: Watch | None = None,
        bare: bool = False,
    ) -> None:
        """A `bare` bot has no triage, so that its systems can be measured as they are."""
        self.bare = bare
        self.assets = assets
        self.release = release
        rows = ~assets.corpus.replies_holding(assets.settings.block_words)
        self.scope = SearchScope(
            assets, Visible(assets.corpus, rows if hidden is None else rows & ~hidden)
        )
        self.watch = watch
        self.forgotten_rows: np.ndarray | None = None
        catch_up(self)

    @classmethod
    def load(cls, workspace: str | Path | None = None, release: str | None = None) -> "Bot":
        """A workspace's live release, or the one named. A release's own folder works too."""
        return cls.of(open_release(Workspace.at(workspace), release))

    @classmethod
    def of(cls, release: Release) -> "Bot":
        description = release.description
        description["chat"]["block_words"] += release.blocked_since()
        assets = ReleaseAssets(release.files, description)
        watch = Watch(release.workspace, release, assets) if release.workspace else None
        return cls(assets, release.id, watch=watch)

    def hiding(self, rows: np.ndarray) -> "Bot":
        """The same bot, for which these rows of the corpus do not exist."""
        return Bot(
            self.assets, self.release, rows | ~self.scope.visible.rows, self.watch, self.bare
        )

    def for_evaluation(self) -> "Bot":
        """The same bot, bare and without the held-out rows."""
        hidden = self.assets.corpus.rows_with("part", ["valid", "test"]) | ~self.scope.visible.rows
        return Bot(self.assets, self.release, hidden, self.watch, bare=True)

    @property
    def systems(self) -> list[str]:
        """The systems whose networks this release holds."""
        return [n for n, s in SYSTEMS.items() if not s.generator or self.assets.has(s.generator)]

    def reply(self, text: str, history: Sequence[str] = (), system: str | None = None) -> Reply:
        """`history` holds the earlier turns of both sides, oldest first."""
        return self.reply_many([text], [history], system)[0]

    @obeying
    def reply_many(
        self,
        texts: Sequence[str],
        histories: Sequence[Sequence[str]] | None = None,
        system: str | System | None = None,
    ) -> list[Reply]:
        """As `reply` for each text, but batched and so faster."""
        name, system = self.system(system)
        texts = [checked_query(text) for text in texts]
        earlier = [*map(recent, histories or [()] * len(texts))]
        if len(earlier) != len(texts):
            raise ValueError("Give one history for each text.")

        def answer(batch: slice) -> list[Reply]:
            outcomes = self.outcomes(system, texts[batch], earlier[batch])
            return [
                Reply(text, won.text, won.source, why, sure, name, self.release, seen, [*offered])
                for text, ((won, why, sure, offered), seen) in zip(
                    texts[batch], outcomes, strict=True
                )
            ]

        return in_threads(answer, len(texts), BATCH)

    def outcomes(
        self, system: System, texts: Sequence[str], histories: Sequence[Sequence[str]]
    ) -> list[Outcome]:
        decided = [None] * len(texts) if self.bare else self.triage(texts, histories)
        rest = [at for at, outcome in enumerate(decided) if not outcome]
        talk = self.small_talk(system, [texts[at] for at in rest], [histories[at] for at in rest])
        return [outcome or next(talk) for outcome in decided]

    def triage(
        self, texts: Sequence[str], histories: Sequence[Sequence[str]]
    ) -> Sequence[Outcome | None]:
        """For each text, what the first step of `TRIAGE` that applies says. None is small talk."""
        scope = self.scope

        def first(message: Message) -> Outcome | None:
            choice = next(filter(None, (step(scope, message) for step in TRIAGE)), None)
            return Outcome(choice, steps.considered(message, choice)) if choice else None

        return [*map(first, TriageModels.of(self.assets).read(scope, texts, histories))]

    def small_talk(
        self, system: System, texts: Sequence[str], histories: Sequence[Sequence[str]]
    ) -> Iterator[Outcome]:
        """The system's reply to each text. No network is loaded until the first is asked for."""
        turns = self.gather(system, texts, histories)
        system.chooser.score(self.scope, turns, [turn.candidates for turn in turns])
        for turn in turns:
            yield Outcome(self.choose(system, turn), turn.candidates)

    @obeying
    def rate(
        self,
        texts: Sequence[str],
        replies: Sequence[Sequence[str]],
        system: str | System | None = None,
        answers: Sequence[Reply] = (),
    ) -> list[list[Candidate]]:
        """Score given replies to each text with the system's final scoring function.

        Its own `answers` to these texts spare it from gathering their candidates again.
        """
        _, system = self.system(system)
        if answers or not system.scores_against_pool:
            system = replace(system, sources=())
        cut = self.assets.segmenter.cut
        given = [[Candidate(text, "given", words=cut(text)) for text in row] for row in replies]

        def score(batch: slice) -> list[list[Candidate]]:
            turns = self.gather(system, texts[batch])
            if answers and system.scores_against_pool:
                vectors = self.assets.ranker.contexts([turn.words for turn in turns])
                for turn, answer, vector in zip(turns, answers[batch], vectors, strict=True):
                    turn.candidates, turn.vector = list(answer.candidates), vector
            system.chooser.score(self.scope, turns, given[batch])
            return given[batch]

        return in_threads(score, len(texts), BATCH)

    def system(self, system: str | System | None) -> tuple[str, System]:
        if isinstance(system, System):
            return "custom", system
        name = (system or self.assets.settings.system).lower()
        if name not in SYSTEMS:
            raise UserError(f"There is no system '{name}'. Choose from {', '.join(self.systems)}.")
        if name not in self.systems:
            raise UserError(
                f"This release lacks the network for '{name}'. "
                "Run `huiying experiment`, and name its release with --release."
            )
        return name, SYSTEMS[name]

    def gather(
        self, system: System, texts: Sequence[str], histories: Sequence[Sequence[str]] | None = None
    ) -> list[Turn]:
        """One batch of turns, each with its candidates."""
        turns = [*map(self.turn, texts, histories or [()] * len(texts))]
        for source in system.sources:
            source(self.scope, turns)
        return turns

    def turn(self, text: str, history: Sequence[str]) -> Turn:
        query = normalize_query(text, self.assets.rules_off)
        return Turn(query, self.assets.segmenter.cut(query), history)

    def choose(self, system: System, turn: Turn) -> Choice:
        """The system's choice, made again without any winner that is unsafe to say."""
        while turn.candidates:
            choice = system.chooser.choose(self.scope, turn)
            won = choice.winner
            if self.bare or won.source == "fallback":
                return choice
            if not TriageModels.of(self.assets).is_unsafe(won.text):
                return choice
            turn.candidates = [other for other in turn.candidates if other.text != won.text]
        fallback = Candidate(self.assets.settings.fallback, "fallback")
        why = Wording("There was no candidate that may be said.", "没有可以说出口的候选回复。")
        return Choice(fallback, why)
