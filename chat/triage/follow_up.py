"""Read 那周末呢 or 多少钱 with the question before it."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from .concepts import Concept, concepts_of, in_plain_words
from .difference import ASKING, Difference, Shares, subjects, total, uncovered
from .grams import letters_of
from .sheet import Sheet

ELLIPTICAL = re.compile("那.{1,8}|.{1,8}[呢嘞咧]")
MOST_CONCEPTS = 4


class Continuation(NamedTuple):
    """A row that the message may ask for, if the earlier question supplies the rest."""

    row: int
    gap: float  # words that are left over on either side; at 0 the reading is certain


def is_elliptical(message: str) -> bool:
    return ELLIPTICAL.fullmatch(letters_of(message)) is not None


def continuations(sheet: Sheet, message: str, earlier: str) -> list[Continuation]:
    """The rows that take up both the message and the earlier question, the likeliest first."""
    if not 0 < len(concepts_of(message)) <= MOST_CONCEPTS:
        return []
    (now,), (before,) = (sheet.by_question([in_plain_words(text)]) for text in (message, earlier))
    found = []
    for row in (-(now + 0.05) * (before + 0.05)).argsort(kind="stable")[:20].tolist():
        gap = left_over(sheet.difference(message, row), concepts_of(earlier))
        if gap is not None:
            found.append(Continuation(row, gap))
    return sorted(found, key=lambda each: each.gap)


def leaves_topic(difference: Difference, earlier: str) -> bool:
    """Whether the row has a place, day or the like of its own, where the earlier turn had another.

    After 城西店在哪里, the message 有泳池吗 must not get the row 城东店有泳池吗.
    """
    before = concepts_of(earlier)
    kinds = {concept.kind for concept in before} - {"word", *ASKING}
    return any(
        concept.kind in kinds
        for concept in uncovered(list(difference.missing), before, any_day=True)
    )


def left_over(difference: Difference, earlier: Sequence[Concept]) -> float | None:
    """None if the row owes nothing to one of the two turns, or contradicts the message."""
    unsupplied = uncovered(list(difference.missing), earlier, any_day=True)
    takes_up_earlier = total(subjects(unsupplied)) < total(subjects(difference.missing))
    if difference.conflict or not takes_up_earlier:
        return None
    if not uncovered(difference.question, earlier):  # it is the earlier question again
        return None
    if all(difference.added.get(concept) == 1 for concept in difference.message):
        return None
    gaps = difference.added, unsupplied, dropped_qualifiers(difference, earlier)
    return sum(total(subjects(gap)) for gap in gaps)


def dropped_qualifiers(difference: Difference, earlier: Sequence[Concept]) -> Shares:
    """What narrowed the earlier question and not the row: 儿童, from 儿童游泳课 to 游泳课多少钱.

    One that the message replaces, as 季卡呢 does after 年卡多少钱, is not dropped.
    """
    row, lost = difference.question, uncovered(earlier, difference.question)
    replaced = {kept.name for one, kept in pairwise(row) if one not in difference.missing}
    return {
        one: lost[one]
        for one, kept in pairwise(earlier)
        if one.kind not in ASKING and kept.kind not in ASKING
        if one in lost and kept not in lost and kept.name not in replaced
    }
