"""The chooser of `default`."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...text.normalize import fingerprint
from ...text.terms import characters, is_echo
from ...text.wording import Wording
from ..calibration import confidence
from ..turn import NO_NOTE, Candidate, Choice, SearchScope, Turn
from .signals import all_signals, quick_signals

# A phrase twice or a word three times running. Laughter (哈哈哈哈) is neither, until it is endless.
LOOP = re.compile(r"(?!(.)\1\1)(?:(.{3,40})\2|(..)\3\3)|(.)\4{9}")
ASKED_BEFORE = Wording("It is a stored reply to this very question.", "语料里正好有这句话的回复。")


@dataclass(frozen=True)
class Shortlist:
    """Cuts a turn's candidates to the best by the quick signals, for the ranker to read closely."""

    size: int = 10  # not counting those that are ruled out

    def __call__(self, scope: SearchScope, turns: Sequence[Turn]) -> None:
        for turn, signals in zip(turns, quick_signals(scope, turns), strict=True):
            scores = scope.assets.calibration.score(signals)
            ranked = [turn.candidates[at] for at in np.argsort(-scores, kind="stable")]
            ranked.sort(key=lambda candidate: not answers_it(scope, turn, candidate))
            turn.candidates = self.first_of(turn, ranked)

    def first_of(self, turn: Turn, ranked: Sequence[Candidate]) -> list[Candidate]:
        said = {fingerprint(text) for text in turn.history}
        kept: dict[str, Candidate] = {}
        allowed = 0
        for candidate in ranked:
            if allowed == self.size:
                break
            if kept.setdefault(candidate.text, candidate) is candidate:
                candidate.note = objection(turn, candidate, said)
                candidate.ruled_out = bool(candidate.note)
                allowed += not candidate.ruled_out
        return [*kept.values()]


@dataclass(frozen=True)
class BestFit:
    def score(
        self, scope: SearchScope, turns: Sequence[Turn], replies: Sequence[Sequence[Candidate]]
    ) -> None:
        for row, signals in zip(replies, all_signals(scope, turns, replies), strict=True):
            columns = (values.round(4).tolist() for values in signals.values())
            for reply, *values in zip(row, *columns, strict=True):
                reply.signals = dict(zip(signals, values, strict=True))
                reply.score = scope.assets.calibration.score(reply.signals)

    def choose(self, scope: SearchScope, turn: Turn) -> Choice:
        turn.candidates.sort(key=lambda candidate: -candidate.score)
        allowed = [candidate for candidate in turn.candidates if not candidate.ruled_out]
        if not allowed:
            why = Wording("No candidate may be said.", "候选回复都被排除了。")
            return Choice(Candidate(scope.assets.settings.fallback, "fallback"), why, 0.0)
        same = [candidate for candidate in allowed if answers_it(scope, turn, candidate)]
        winner = pick(scope, turn.query, turn.history, same or allowed)
        is_best = winner is allowed[0]
        place = Wording("the best", "最高") if is_best else Wording("near the best", "接近最高")
        why = Wording(
            f"Its score, {winner.score:.2f}, is {place} of {len(allowed)} allowed candidates.",
            f"它的得分是 {winner.score:.2f}，在 {len(allowed)} 条可用的候选中{place.chinese}。",
        )
        sure = confidence(winner.signals)
        return Choice(winner, ASKED_BEFORE if same else why, sure)


def answers_it(scope: SearchScope, turn: Turn, candidate: Candidate) -> bool:
    """Whether it is a stored reply to this very question.

    In a conversation that the ranker can read, the same words may ask something else: 为什么.
    """
    return candidate.is_asked and not (turn.earlier and scope.assets.ranker.reads_history)


def objection(turn: Turn, candidate: Candidate, said: set[str]) -> Wording:
    """Why the candidate may not be said, or nothing."""
    if said and fingerprint(candidate.text) in said:
        return Wording("said before", "刚才说过")
    if candidate.is_asked:
        return NO_NOTE
    if is_echo(turn.query, candidate.text):
        return Wording("echoes the query", "只是重复对方的话")
    return Wording("loops", "来回重复") if LOOP.search(characters(candidate.text)) else NO_NOTE


def pick(
    scope: SearchScope, query: str, history: Sequence[str], ranked: Sequence[Candidate]
) -> Candidate:
    """The best or, with variety, one near it. The same conversation gets the same pick."""
    settings = scope.assets.settings
    if not settings.variety:
        return ranked[0]
    near = [c for c in ranked if c.score >= ranked[0].score - settings.variety]
    return random.Random(ascii((settings.seed, query, list(history)))).choice(near)
