"""Wordings that are sure enough to need no classifier."""

import re
from functools import cache
from pathlib import Path

from ...settings.triage import TOPICS
from ...text.safety import block_form, read_patterns

SURE_KINDS = ("crisis", *TOPICS)  # each has a file in `patterns/`


@cache
def pattern(name: str) -> re.Pattern[str]:
    return read_patterns(Path(__file__).with_name("patterns") / f"{name}.txt")


def matches(name: str, text: str) -> bool:
    """Whether the text has a wording from `patterns/NAME.txt`."""
    return pattern(name).search(block_form(text)) is not None
