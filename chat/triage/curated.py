"""Which curated question a message asks, or may be asking."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...text.normalize import fingerprint, normalize_question
from ...text.wording import Wording
from ..turn import NO_NOTE
from .difference import Difference
from .encoder import SentenceEncoder
from .follow_up import continuations, is_elliptical, leaves_topic
from .logistic import Logistic
from .sheet import MAX_CHARACTERS, Comparison, Sheet, features_of
from .suggestions import offered_in, picked

CERTAIN = 0.84  # the probability of the same question from which its answer is given
LEAD = 2.7  # times the odds of any row with another answer


@dataclass(frozen=True)
class Match:
    """A row that a message may be asking for."""

    row: int
    same: float  # the probability that it asks this very question
    related: float  # that it asks this or something like it
    note: Wording = NO_NOTE
    ruled_out: bool = False  # it differs in a way that always makes another question


@dataclass
class Matches:
    ranked: list[Match] = field(default_factory=list)  # the most related first
    certain: Match | None = None
    continues: bool = False  # it goes on from a curated question, so it is no small talk


class CuratedQuestions:
    """The owner's sheet, with the models that decide whether a message asks one of its rows."""

    def __init__(
        self,
        questions: Sequence[str],
        answers: Sequence[str],
        models: Mapping[str, Logistic],
        encoder: SentenceEncoder | None,
    ) -> None:
        self.questions, self.answers, self.models = questions, answers, models
        self.sheet = Sheet(questions, answers, encoder)
        self.by_question: dict[str, list[int]] = defaultdict(list)
        self.by_answer: dict[str, list[int]] = defaultdict(list)
        for row, (question, answer) in enumerate(zip(questions, answers, strict=True)):
            self.by_question[key_of_question(question)].append(row)
            self.by_answer[fingerprint(answer)].append(row)

    def rows_asking(self, text: str, visible: np.ndarray) -> list[int]:
        """The rows with this very question, punctuation apart."""
        return [row for row in self.by_question.get(key_of_question(text), ()) if visible[row]]

    def match(
        self, texts: Sequence[str], histories: Sequence[Sequence[str]], visible: np.ndarray
    ) -> list[Matches]:
        found = []
        shortlists = self.sheet.compare(texts, visible)
        for text, history, shortlist in zip(texts, histories, shortlists, strict=True):
            matches = self.judged(shortlist)
            if named := self.verbatim(text, visible) or self.picked(text, history, visible):
                matches.certain = named
            elif earlier := self.earlier_question(history):
                self.read_with(earlier, text[:MAX_CHARACTERS], matches, visible)
            found.append(matches)
        return found

    def judged(self, shortlist: Sequence[Comparison]) -> Matches:
        """What the message asks, taken on its own."""
        if not shortlist:
            return Matches()
        features = features_of(shortlist)
        chances = (self.models[name](features).tolist() for name in ("same", "related"))
        found = [
            self.matched(row, difference, same, related)
            for (row, difference, _), same, related in zip(shortlist, *chances, strict=True)
        ]
        wider = {row for row, difference, _ in shortlist if difference.is_part}
        return Matches(sorted(found, key=lambda match: -match.related), self.certain(found, wider))

    def matched(self, row: int, difference: Difference, same: float, related: float) -> Match:
        if difference.conflict:
            return Match(row, 0, related, difference.conflict, ruled_out=True)
        # On characters alone, nothing can show that two texts with none in common mean the same.
        is_unfounded = difference.shares_nothing and not self.sheet.encoder
        return Match(row, 0 if is_unfounded else same, related)

    def certain(self, found: Sequence[Match], wider: set[int]) -> Match | None:
        """The likeliest row, if it is likely enough and well ahead of any with another answer.

        The message is a part of each `wider` row's question, so it cannot choose between them:
        多少钱 is as much 龙井多少钱 as 普洱多少钱, whichever a model likes better.
        """
        best = max(found, key=lambda match: match.same)
        question, answer = self.questions[best.row], self.answers[best.row]
        rivals = [
            match
            for match in found
            if self.questions[match.row] != question and self.answers[match.row] != answer
        ]
        if best.row in wider and any(rival.row in wider for rival in rivals):
            return None
        is_ahead = odds(best.same) >= LEAD * odds(max((rival.same for rival in rivals), default=0))
        return best if best.same >= CERTAIN and is_ahead else None

    def verbatim(self, text: str, visible: np.ndarray) -> Match | None:
        rows = self.rows_asking(text, visible)
        exact = [row for row in rows if self.questions[row] == text]
        note = Wording("this very question", "问的正是这个问题")
        return Match((exact or rows)[0], 1, 1, note) if rows else None

    def picked(self, text: str, history: Sequence[str], visible: np.ndarray) -> Match | None:
        """The suggestion that the message picks from the bot's last turn."""
        offered = offered_in(history[-1]) if history else []
        if not offered or not all(key_of_question(one) in self.by_question for one in offered):
            return None
        place = picked(text[:MAX_CHARACTERS], offered)
        rows = [] if place is None else self.rows_asking(offered[place], visible)
        note = Wording("picked from the suggestions", "从推荐的问题中选出")
        return Match(rows[0], 1, 1, note) if rows else None

    def earlier_question(self, history: Sequence[str]) -> str | None:
        """The curated question that the bot has just answered, or that the user has just asked."""
        if not history:
            return None
        asked = history[-2:][0]
        rows = self.by_answer.get(fingerprint(history[-1]))  # several may share one, as 可以。
        rows = rows or self.by_question.get(key_of_question(asked), [])
        questions = [self.sheet.questions[row] for row in rows]
        return max(questions, key=lambda question: len({*question} & {*asked}), default=None)

    def read_with(self, earlier: str, text: str, matches: Matches, visible: np.ndarray) -> None:
        """Put first the rows that the message asks for together with the earlier question."""
        alone = matches.certain
        if alone and leaves_topic(self.sheet.difference(text, alone.row), earlier):
            matches.certain = None
        matches.continues = is_elliptical(text)
        note = Wording("read with the question before", "结合上一个问题来理解")
        found = [one for one in continuations(self.sheet, text, earlier) if visible[one.row]]
        whole = [one.row for one in found if one.gap == 0]
        if len({self.answers[row] for row in whole}) == 1:
            matches.certain = Match(whole[0], 1, 1, note)
        else:
            likely = [one.row for one in found if one.gap <= (2 if matches.continues else 1)]
            matches.ranked[:0] = [Match(row, 0, 1, note) for row in likely[:2]]


def key_of_question(text: str) -> str:
    return fingerprint(normalize_question(text))


def odds(probability: float) -> float:
    return probability / max(1 - probability, 1e-9)
