"""Offer questions to pick from, and understand the pick.

The offer is read back from the conversation, so that it works in any client and keeps no state.
"""

import re
from collections.abc import Sequence

from .concepts import concepts_of, number_value
from .difference import Difference
from .grams import letters_of

MOST = 3
NUMBERED = re.compile(rf"\s[1-{MOST}]\. ")
PICK = re.compile(
    "[嗯对是的好那就我想要问选择]*(?:问题|序号|no)?第?([123一二三]|最后一?)(?:个|条|项|号|题)?"
    "(?:问题)?[吧啊呀呢哦的谢]*"
)
YES = re.compile("(?:[嗯恩]|对的?|是的?|好的?|没错|就?是?这个|ok|yes)+[吧啊呀]?")


def offer(lead: str, questions: Sequence[str]) -> str:
    lines = (f"{number}. {question}" for number, question in enumerate(questions, start=1))
    return "\n".join([lead, *lines])


def offered_in(turn: str) -> list[str]:
    """The numbered items of one of the bot's turns, even if a client has joined its lines."""
    return NUMBERED.split(turn)[1:]


def picked(message: str, offered: Sequence[str]) -> int | None:
    """The place of the question that the message names, by its number or by some of its words."""
    letters = letters_of(message)
    if pick := PICK.fullmatch(letters):
        place = len(offered) if pick[1].startswith("最后") else int(number_value(pick[1]))
        return place - 1 if place <= len(offered) else None
    if YES.fullmatch(letters):
        return 0 if len(offered) == 1 else None
    concepts = concepts_of(message)
    differences = [Difference(concepts, concepts_of(one), ()) for one in offered]
    holding = [at for at, each in enumerate(differences) if not (each.added or each.conflict)]
    is_telling = len("".join(concept.written for concept in concepts)) > 1  # unlike 谢谢你
    return holding[0] if is_telling and len(holding) == 1 else None
