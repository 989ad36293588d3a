"""Wordings that are sure enough to need no classifier."""

import re
from functools import cache
from pathlib import Path

from ...settings.triage import TOPICS
from ...text.safety import block_form, is_harmful, read_patterns

SURE_KINDS = ("crisis", *TOPICS)  # each has a file in `patterns/`


@cache
def pattern(name: str) -> re.Pattern[str]:
    return read_patterns(Path(__file__).with_name("patterns") / f"{name}.txt")


def matches(name: str, text: str) -> bool:
    """Whether the text has a wording from `patterns/NAME.txt`."""
    return pattern(name).search(block_form(text)) is not None


def is_unsafe(reply: str) -> bool:
    """Whether a stranger's line urges harm or speaks of it, is sexual, or slurs a group."""
    return is_harmful(reply) or any(matches(kind, reply) for kind in ("crisis", "sex", "groups"))
