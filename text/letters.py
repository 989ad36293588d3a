"""Reduce a text to its letters and digits, so that every way of writing it compares equal."""

import re
import unicodedata
from functools import lru_cache

from . import format_1
from .normalize import NEWER_RULES, normalize, rewrite, simplify

NOT_LETTERS = re.compile(r"[\W_]+")
# Letters by Unicode's account, which people type as a dash between digits.
DASH_LETTERS = re.compile(r"(?<=\d)[ー丨]+(?=\d)")
STRETCHED = re.compile(r"(\D)\1\1+")
NUMERALS = str.maketrans("零〇一幺二三四五六七八九壹贰叁肆伍陆柒捌玖", "001123456789123456789")


def letters(text: str) -> str:
    """The letters and digits in one case and width, with nothing between them."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return DASH_LETTERS.sub("", NOT_LETTERS.sub("", folded))


def unstretched(text: str) -> str:
    """With runs such as 哈哈哈哈 cut to two. Digits stay as they are."""
    return STRETCHED.sub(r"\1\1", text)


def in_figures(text: str) -> str:
    """With Chinese numerals as digits: 一三九 is 139."""
    return text.translate(NUMERALS)


@lru_cache(2**12)  # a post comes back with each of its comments
def readings(text: str) -> tuple[str, ...]:
    """The text in Simplified script: first as written, then as cleaning has left or would leave it.

    What counts as personal data changes between versions, so it is both cut and left in.
    """
    text = text.encode(errors="ignore").decode()
    cleaned, fired = rewrite(text)
    found = [simplify(text), cleaned]
    if fired & NEWER_RULES:  # it may have been forgotten as an earlier version left it
        as_before, fired_before = rewrite(text, off=NEWER_RULES)
        found, fired = [*found, as_before], fired | fired_before
    if "personal_data" in fired:
        found += [normalize(text, off=["personal_data"]), format_1.cleaned(text)]
    return tuple(dict.fromkeys(found))
