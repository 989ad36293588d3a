"""The chooser of `default`."""

import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from ...text.normalize import fingerprint
from ...text.terms import characters, is_echo
from ...text.wording import Wording
from ..calibration import SIGNALS, in_order
from ..turn import NO_NOTE, Candidate, Choice, SearchScope, Turn
from .signals import signals

# A phrase twice or a word three times running. Laughter (哈哈哈哈) is neither, until it is endless.
LOOP = re.compile(r"(?!(.)\1\1)(?:(.{3,40})\2|(..)\3\3)|(.)\4{9}")


@dataclass(frozen=True)
class BestFit:
    def score(
        self, scope: SearchScope, turns: Sequence[Turn], replies: Sequence[Sequence[Candidate]]
    ) -> None:
        weights = in_order(scope.assets.calibration.weights)
        for row, table in zip(replies, signals(scope, turns, replies), strict=True):
            scores = (table @ weights).tolist()
            for reply, values, score in zip(row, table.round(4).tolist(), scores, strict=True):
                reply.signals, reply.score = dict(zip(SIGNALS, values, strict=True)), score

    def choose(self, scope: SearchScope, turn: Turn) -> Choice:
        turn.candidates.sort(key=lambda candidate: -candidate.score)
        said = {fingerprint(text) for text in turn.history}
        for candidate in turn.candidates:
            candidate.note = objection(turn, candidate, said)
            candidate.ruled_out = bool(candidate.note)
        allowed = [candidate for candidate in turn.candidates if not candidate.ruled_out]
        if same := [candidate for candidate in allowed if candidate.is_asked]:
            why = Wording(
                "It is a stored reply to this very question.", "语料里正好有这句话的回复。"
            )
            return Choice(pick(scope, turn.query, turn.history, same), why, 1.0)
        fallback = Candidate(scope.assets.settings.fallback, "fallback")
        if not allowed:
            return Choice(
                fallback, Wording("No candidate may be said.", "候选回复都被排除了。"), 0.0
            )
        calibration = scope.assets.calibration
        chances = (calibration.confidence(c.signals, c.closeness) for c in allowed)
        sure, bar = next(chances), calibration.threshold(scope.assets.settings.fallback_share)
        if sure < bar:
            why = Wording(
                f"The best candidate's confidence, {sure:.2f}, is below {bar:.2f}.",
                f"最佳候选的置信度是 {sure:.2f}，低于 {bar:.2f}。",
            )
            return Choice(fallback, why, sure)
        others = (c for c, chance in zip(allowed[1:], chances, strict=True) if chance >= bar)
        winner = pick(scope, turn.query, turn.history, chain(allowed[:1], others))
        is_best = winner is allowed[0]
        place = Wording("the best", "最高") if is_best else Wording("near the best", "接近最高")
        why = Wording(
            f"Its score, {winner.score:.2f}, is {place} of {len(allowed)} allowed candidates.",
            f"它的得分是 {winner.score:.2f}，在 {len(allowed)} 条可用的候选中{place.chinese}。",
        )
        return Choice(winner, why, calibration.confidence(winner.signals, winner.closeness))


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
    scope: SearchScope, query: str, history: Sequence[str], ranked: Iterable[Candidate]
) -> Candidate:
    """The best or, with variety, one near it. The same conversation gets the same pick."""
    settings = scope.assets.settings
    rest = iter(ranked)
    best = next(rest)
    if not settings.variety:
        return best
    near = [best, *(c for c in rest if c.score >= best.score - settings.variety)]
    return random.Random(ascii((settings.seed, query, list(history)))).choice(near)
