"""How a message differs from a curated question.

Similarity finds the row, but 开通 and 取消 are as similar as two synonyms. Whether it is the same
question shows in what one side says and the other does not.
"""

import math
from collections.abc import Sequence
from itertools import product

from ...text.wording import Wording
from .concepts import Concept

Concepts = Sequence[Concept]
Shares = dict[Concept, float]  # how much of each concept the other side lacks, above 0
ASKING = ("ask", "vague")
HOW_TO = {"怎么", "在哪", "谁"}  # 在哪充值 and 找谁充值 both ask how to top up
UNDOING = {"取消", "解绑", "解冻", "删除", "卸载"}  # 取消预约 is the opposite of 预约
PERSONS = ("你", "他")
SPECIFIC = ("number", "day", "place")


class Difference:
    def __init__(self, message: Concepts, question: Concepts, answer: Concepts) -> None:
        self.message, self.question = message, question
        self.added = uncovered(message, question)
        self.missing = uncovered(question, message, any_day=True)
        # A clause that asks nothing and shares nothing with the question is background.
        main = {c.clause for c in message if self.added.get(c, 0) < 1 or c.kind in ASKING}
        self.background = {c: s for c, s in self.added.items() if main and c.clause not in main}
        self.new = {c: s for c, s in self.added.items() if c not in self.background}
        self.unanswered = {
            c: min(s, self.new[c]) for c, s in uncovered(list(self.new), answer).items()
        }
        self.conflict = self.find_conflict()

    @property
    def is_part(self) -> bool:
        """Whether the message is the question with something left out, and nothing in its place."""
        return bool(subjects(self.missing)) and not (subjects(self.new) or self.conflict)

    @property
    def shares_nothing(self) -> bool:
        """Whether the question has no character of the message's concepts, but for a pronoun."""
        return all(self.added.get(c) == 1 for c in self.message if c.name not in PERSONS)

    def find_conflict(self) -> Wording:
        """A difference that always makes it another question, or nothing."""
        if any(concept.kind == "negation" for concept in (*self.new, *self.missing)):
            return Wording("only one of them has a negation", "只有一方带否定")
        for added, missing in product(self.added, self.missing):
            alike = added.kind == missing.kind and added.kind not in ("word", "vague")
            if alike and not {added.name, missing.name} <= HOW_TO:
                return Wording(
                    f"it has {added.written} in place of {missing.written}",
                    f"问的是“{added.written}”，不是“{missing.written}”",
                )
        for concept in (*self.new, *self.missing):
            if concept.name in UNDOING:
                return Wording(
                    f"only one of them has {concept.written}", f"只有一方提到“{concept.written}”"
                )
        for concept in self.unanswered:
            if concept.kind in SPECIFIC:
                return Wording(
                    f"the answer says nothing of {concept.written}",
                    f"答案没有提到“{concept.written}”",
                )
        if is_reversed(self.message, self.question):
            return Wording("it goes the other way", "方向相反")
        return Wording()

    def distances(self, siblings: Sequence[set[str]]) -> list[float]:
        """Measures that each make it less likely to be the same question.

        `siblings` hold the concepts of the sheet's most similar other questions, by name. They show
        which words matter.
        """
        new, unanswered, missing = map(subjects, (self.new, self.unanswered, self.missing))
        elsewhere = {c: s for c, s in new.items() if any(c.name in each for each in siblings)}
        telling = {c: s for c, s in missing.items() if self.tells_apart(c, siblings)}
        qualifiers = {c: s for c, s in unanswered.items() if self.qualifies(c)}
        groups = (
            new,
            unanswered,
            subjects(self.background),
            elsewhere,
            qualifiers,
            missing,
            telling,
        )
        totals = [*map(total, groups)]
        sizes = [max(1, total(dict.fromkeys(side, 1))) for side in (self.message, self.question)]
        return [
            *(min(each, limit) for each in totals for limit in (0.5, 1)),
            *map(math.log1p, totals),
            total(new) / sizes[0],
            total(missing) / sizes[1],
            min(total(unanswered), total(missing), 1),
            min(total(elsewhere), total(missing), 1),
            total(unanswered) >= 1 and not missing,  # a condition, and no word in other words
            bool(self.conflict),
            *(any(c.kind != "word" for c in group) for group in (unanswered, missing)),
            *self.asked_otherwise(),
        ]

    def tells_apart(self, concept: Concept, siblings: Sequence[set[str]]) -> bool:
        """Whether a sibling is this question but for the concept, as 月卡多少钱 is 年卡多少钱."""
        rest = {other.name for other in self.question} - {concept.name}
        return any(concept.name not in names and rest <= names for names in siblings)

    def qualifies(self, concept: Concept) -> bool:
        """Whether it stands just before a word of the question, as 情侣 does in 情侣年卡."""
        after = self.message[self.message.index(concept) + 1 :]
        return bool(after) and after[0].kind not in ASKING and after[0] not in self.added

    def asked_otherwise(self) -> list[bool]:
        """Ways in which the two ask for different things: a price, a time, a reason."""
        asked, stored = (
            {c.name for c in s if c.kind == "ask"} for s in (self.message, self.question)
        )
        is_open = [any(c.kind in ASKING for c in side) for side in (self.message, self.question)]
        ways = (asked - stored, stored - asked, asked - stored and stored - asked)
        return [*map(bool, ways), is_open[0] > is_open[1], is_open[0] < is_open[1]]

    def labels(self) -> list[str]:
        """The differing concepts by name, so that a model can learn which of them are harmless."""
        added, missing = ([c.name for c in side] for side in (self.new, self.missing))
        asks = (
            sorted({c.name for c in side if c.kind in ASKING})
            for side in (self.message, self.question)
        )
        return [
            *added,
            *missing,
            *(f"+{n}" for n in added),
            *(f"-{n}" for n in missing),
            str([*asks]),
        ]


def is_reversed(message: Concepts, question: Concepts) -> bool:
    """Whether two things have changed sides, as in 上海到北京 and 北京到上海."""

    def order(concepts: Concepts) -> set[tuple[str, str]]:
        pairs = product([c for c in concepts if c.kind not in ASKING], repeat=2)
        return {(one.name, other.name) for one, other in pairs if one.side < other.side}

    asked, stored = order(message), order(question)
    return any((other, one) in stored - asked for one, other in asked - stored)


def uncovered(concepts: Concepts, others: Concepts, any_day: bool = False) -> Shares:
    """The concepts that the others lack. With `any_day`, 周二 is enough to cover 工作日."""
    names = {other.name for other in others}
    days = {day for other in others if other.kind == "day" for day in other.name}
    letters = "".join(other.written + other.name for other in others if other.kind != "vague")

    def share(concept: Concept) -> float:
        if concept.kind == "day":
            return float(days.isdisjoint(concept.name) if any_day else not days >= {*concept.name})
        if concept.name in names:
            return 0
        if concept.kind in ("number", "negation", *ASKING) or concept.written.isascii():
            return 1
        if concept.kind != "word":
            return float(concept.written not in letters)
        return sum(letter not in letters for letter in concept.written) / len(concept.written)

    return {concept: lacking for concept in concepts if (lacking := share(concept))}


def subjects(shares: Shares) -> Shares:
    return {concept: share for concept, share in shares.items() if concept.kind != "vague"}


def total(shares: Shares) -> float:
    """In words. A lone character counts as half of one."""
    return sum(
        s / (2 if c.kind == "word" and len(c.written) == 1 else 1) for c, s in shares.items()
    )
