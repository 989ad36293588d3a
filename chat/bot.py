"""`Bot`: triage a message and, if it is small talk, gather candidates, score them and choose."""

import logging
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path

import numpy as np

from ..settings.llm import LLM, local_system
from ..storage.errors import UserError
from ..storage.releases import Release, open_release
from ..storage.workspace import Workspace
from ..text.normalize import normalize_query
from ..text.wording import Wording
from .assets import ReleaseAssets
from .corpus import Visible
from .forgetting import Watch, catch_up, obeying
from .llm.client import LanguageModel
from .llm.drafts import Draft, finish_all
from .neutral import neutral, unless_unsure
from .query import one_history_each, plain_query
from .systems import SYSTEMS, System
from .threads import in_threads
from .tokens import HISTORY_TURNS
from .triage import steps
from .triage.reading import Message, TriageModels
from .triage.sure import is_unsafe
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

log = logging.getLogger(__name__)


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
        """A `bare` bot has no triage or neutral lines, so that its systems are measured alone."""
        self.bare = bare
        self.assets = assets
        self.release = release
        rows = ~assets.corpus.replies_holding(assets.settings.block_words)
        self.scope = SearchScope(
            assets, Visible(assets.corpus, rows if hidden is None else rows & ~hidden)
        )
        self.watch = watch
        self.llm: LanguageModel | None = None
        self.forgotten_rows: np.ndarray | None = None
        catch_up(self)

    @classmethod
    def load(cls, workspace: str | Path | None = None, release: str | None = None) -> "Bot":
        """A workspace's live release, or the one named. A release's own folder works too."""
        return cls.of(open_release(Workspace.at(workspace), release)).with_llm()

    @classmethod
    def of(cls, release: Release) -> "Bot":
        """The release's own bot, which asks no language model."""
        description = release.description
        description.chat["block_words"] += release.blocked_since()
        assets = ReleaseAssets(release.files, description)
        watch = Watch(release.workspace, release, assets) if release.workspace else None
        return cls(assets, release.id, watch=watch)

    def with_llm(self) -> "Bot":
        """The same bot, with the language model that this machine's settings name, if any."""
        bot = copy(self)
        bot.llm = LanguageModel.chosen()
        if self.assets.settings.system == LLM and not bot.llm:
            log.warning("chat.system is llm, but llm.url is not set here. So `default` answers.")
        return bot

    def hiding(self, rows: np.ndarray) -> "Bot":
        """The same bot, for which these rows do not exist. It asks no language model."""
        return Bot(
            self.assets, self.release, rows | ~self.scope.visible.rows, self.watch, self.bare
        )

    def for_evaluation(self) -> "Bot":
        """The same bot, bare and without the held-out rows."""
        hidden = self.assets.corpus.rows_with("part", ["valid", "test"]) | ~self.scope.visible.rows
        return Bot(self.assets, self.release, hidden, self.watch, bare=True)

    @property
    def systems(self) -> list[str]:
        """The systems whose networks this release holds, and `llm` if there is a model to ask."""
        own = [n for n, s in SYSTEMS.items() if not s.generator or self.assets.has(s.generator)]
        return [*own, LLM] if self.llm else own

    def reply(self, text: str, history: Sequence[str] = (), system: str | None = None) -> Reply:
        """`history` holds the earlier turns of both sides, oldest first."""
        return self.reply_many([text], [history], system)[0]

    def reply_many(
        self,
        texts: Sequence[str],
        histories: Sequence[Sequence[str]] | None = None,
        system: str | System | None = None,
    ) -> list[Reply]:
        """As `reply` for each text, but batched and so faster."""
        return finish_all(self.drafts(texts, histories, system))

    def drafts(
        self,
        texts: Sequence[str],
        histories: Sequence[Sequence[str]] | None = None,
        system: str | System | None = None,
    ) -> list[Reply | Draft]:
        """As `reply_many`, without waiting for a language model: a `Draft` has yet to ask it."""
        if self.asks_llm(system):
            return self.answer(texts, histories, local_system(LLM), self.llm)
        return self.answer(texts, histories, system, None)

    def asks_llm(self, system: str | System | None) -> bool:
        return self.system(system)[0] == LLM

    @obeying
    def answer(
        self,
        texts: Sequence[str],
        histories: Sequence[Sequence[str]] | None,
        system: str | System | None,
        llm: LanguageModel | None,
    ) -> list[Reply | Draft]:
        """Each text's reply from one of the release's systems. With an `llm`, small talk waits."""
        name, system = self.system(system)
        name = LLM if llm else name
        texts = [plain_query(text, self.is_verbatim) for text in texts]
        earlier = one_history_each(texts, histories)

        def replies(batch: slice) -> Iterator[Reply | Draft]:
            asked, before = texts[batch], earlier[batch]
            decided = [None] * len(asked) if self.bare else self.triage(asked, before)
            rest = [at for at, outcome in enumerate(decided) if not outcome]
            talk = self.small_talk(system, [asked[at] for at in rest], [before[at] for at in rest])
            for text, history, outcome in zip(asked, before, decided, strict=True):
                (won, why, sure, offered), seen = outcome or next(talk)
                said = (won.text, won.source, why, sure)
                reply = Reply(text, *said, name, self.release, seen, [*offered])
                yield Draft.of(self, llm, reply, history) if llm and not outcome else reply

        return in_threads(lambda batch: [*replies(batch)], len(texts), BATCH)

    def is_verbatim(self, text: str) -> bool:
        """Whether a text that looks wrapped is to be read as it stands: a curated question is."""
        sheet = None if self.bare else TriageModels.of(self.assets).sheet
        return self.bare or bool(sheet and sheet.rows_asking(text, self.scope.visible.rows))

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
        histories: Sequence[Sequence[str]] | None = None,
    ) -> list[list[Candidate]]:
        """Score given replies to each text, after its history, as the system scores its own."""
        _, system = self.system(system)
        earlier, cut = one_history_each(texts, histories), self.assets.segmenter.cut
        given = [[Candidate(text, "given", words=cut(text)) for text in row] for row in replies]

        def score(batch: slice) -> list[list[Candidate]]:
            turns = [*map(self.turn, texts[batch], earlier[batch])]
            system.chooser.score(self.scope, turns, given[batch])
            return given[batch]

        return in_threads(score, len(texts), BATCH)

    def system(self, system: str | System | None) -> tuple[str, System]:
        if isinstance(system, System):
            return "custom", system
        usual = self.assets.settings.system
        name = (system or (usual if self.llm else local_system(usual))).lower()
        if name == LLM:
            if not self.llm:
                raise UserError("The system 'llm' is off. Set llm.url in huiying.toml.")
            return name, SYSTEMS[local_system(name)]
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
        read = (*[turn for turn in history if turn.strip()][-HISTORY_TURNS:], text)
        *earlier, query = (normalize_query(each, self.assets.rules_off) for each in read)
        return Turn(query, self.assets.segmenter.cut(query), history, earlier=earlier)

    def choose(self, system: System, turn: Turn) -> Choice:
        """The system's choice among the safe candidates, or a neutral line if none fits."""
        while turn.candidates:
            choice = system.chooser.choose(self.scope, turn)
            won = choice.winner
            if self.bare:
                return choice
            if won.source == "fallback":
                break
            if not is_unsafe(won.text):
                return unless_unsure(self.scope, turn, choice)
            turn.candidates = [other for other in turn.candidates if other.text != won.text]
        why = Wording("There was no candidate that may be said.", "没有可以说出口的候选回复。")
        fallback = Candidate(self.assets.settings.fallback, "fallback")
        return Choice(fallback, why) if self.bare else neutral(self.scope, turn, why)
