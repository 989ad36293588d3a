"""What is said to small talk when no reply fits: a short line that invites more."""

import random
import re
from collections.abc import Sequence

from ..text.normalize import fingerprint
from ..text.safety import holds_any
from ..text.wording import Wording
from .choosers.default import answers_it
from .turn import Candidate, Choice, SearchScope, Turn

CONFIDENCE = 0.72  # the share of the default lines that were rated as fitting
OPEN_QUESTION = re.compile(r"[?？]|[吗呢么嘛]\W*$")  # 什么 and 怎么 are as often no question


def unless_unsure(scope: SearchScope, turn: Turn, choice: Choice) -> Choice:
    """The choice, or a neutral line if it has a confidence and that is too low."""
    if choice.confidence is None or answers_it(scope, turn, choice.winner):
        return choice
    sure = choice.confidence
    if sure >= (bar := scope.assets.calibration.threshold(scope.assets.settings.neutral_share)):
        return choice
    why = Wording(
        f"The best candidate's confidence, {sure:.2f}, is below {bar:.2f}.",
        f"最佳候选的置信度是 {sure:.2f}，低于 {bar:.2f}。",
    )
    return neutral(scope, turn, why)


def neutral(scope: SearchScope, turn: Turn, why: Wording) -> Choice:
    """A line that has not just been said. The same conversation gets the same line."""
    assets, settings = scope.assets, scope.assets.settings
    is_question = OPEN_QUESTION.search(turn.query)
    lines = settings.neutral_answers if is_question else settings.neutral_replies
    allowed = [
        line
        for line in lines
        if not (holds_any(line, settings.block_words) or assets.has_forgotten(line))
    ]
    if not allowed:
        return Choice(Candidate(settings.fallback, "fallback"), why, 0.0)
    rng = random.Random(ascii((settings.seed, turn.query, list(turn.history))))
    line = rng.choice(freshest(allowed, turn.history))
    return Choice(Candidate(line, "neutral"), why, CONFIDENCE)


def freshest(lines: Sequence[str], history: Sequence[str]) -> list[str]:
    """The lines that were not said or, if all were, the one said longest ago."""
    last_said = {fingerprint(turn): at for at, turn in enumerate(history)}
    times = [last_said.get(fingerprint(line), -1) for line in lines]
    return [line for line, time in zip(lines, times, strict=True) if time == min(times)]
