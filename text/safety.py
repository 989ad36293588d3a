"""What a bot must not say: abuse, obscenity, adverts and personal data."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from .normalize import rewrite, simplify

OPENING_SET = re.compile(r"^\[(\w+)\](?![?*+{])(.*)")


@cache
def word_list(name: str) -> re.Pattern[str]:
    return read_patterns(Path(__file__).with_name(f"{name}.txt"))


def read_patterns(path: Path) -> re.Pattern[str]:
    """A file's regular expressions, one to a line, as a single one."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return re.compile("|".join(spelt_out(line) for line in lines if line and line[0] != "#"))


def spelt_out(line: str) -> str:
    """`[ab]c` as `ac|bc`. A search is many times faster if each branch opens with a letter."""
    return OPENING_SET.sub(lambda found: "|".join(first + found[2] for first in found[1]), line)


@lru_cache(1)  # both lists are asked about one text in turn
def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def block_form(text: str) -> str:
    return simplify(folded(text))


def holds_any(text: str, words: Sequence[str]) -> bool:
    """Whether the text holds one of the words, in either script and any width or case."""
    return bool(words) and any_of(tuple(words)).search(block_form(text)) is not None


@lru_cache(8)
def any_of(words: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(re.escape(block_form(word)) for word in words))


def is_abusive(text: str) -> bool:
    return word_list("abuse").search(folded(text)) is not None


def is_harmful(reply: str) -> bool:
    """Whether a reply is abusive, urges harm, is sexual or slurs a group, in either script."""
    return any(word_list(name).search(block_form(reply)) for name in ("abuse", "harm"))


def is_advert(text: str) -> bool:
    return word_list("adverts").search(folded(text)) is not None


def unsafe_reason(text: str) -> str | None:
    """`personal_data` or `abuse` if the text, raw or normalised, should not be served."""
    normalised, fired = rewrite(text, off=("repost_chains",))
    if fired & {"personal_data", "mentions"}:
        return "personal_data"
    return "abuse" if is_abusive(normalised) else None
