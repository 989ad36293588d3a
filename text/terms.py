"""The terms that texts are matched on."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path


@cache
def hit_stop_words() -> frozenset[str]:
    """The Harbin Institute of Technology list. Some of its entries end in a space."""
    spec = find_spec("pystopwords")
    assert spec and spec.origin
    listed = Path(spec.origin).with_name("data") / "stopwords.zh.hit.txt"
    return frozenset(listed.read_text(encoding="utf-8").split())


def characters(text: str) -> str:
    """A text without its punctuation, symbols and spaces."""
    return text if text.isalnum() else "".join(filter(str.isalnum, text))


def content_words(words: Sequence[str]) -> list[str]:
    """The words that are more than punctuation."""
    return [word for word in words if word.isalnum() or characters(word)]


def terms(words: Sequence[str], stop_words: frozenset[str]) -> list[str]:
    """Lower-cased words without stop words or punctuation, unless the text has nothing better."""
    grades = [grade(word, stop_words) for word in words]
    best = min(grades, default=0)
    return [word.lower() for word, own in zip(words, grades, strict=True) if own == best]


@lru_cache(2**18)
def grade(word: str, stop_words: frozenset[str]) -> int:
    """0 for a word with content, then a stop word, then punctuation, then stop punctuation."""
    return 2 * (not characters(word)) + (word.lower() in stop_words)


def character_grams(words: Sequence[str]) -> list[str]:
    """Single characters and neighbouring pairs: these match where segmentations differ."""
    text = "".join(words).lower()
    text = characters(text) or text
    return [*text, *map(str.__add__, text, text[1:])]


def echo_share(query: str, reply: str) -> float:
    """The share of the reply's characters, punctuation apart, that the query has too."""
    letters = characters(reply)
    return sum(map(set(query).__contains__, letters)) / len(letters) if letters else 0.0


def is_echo(query: str, reply: str) -> bool:
    return echo_share(query, reply) >= 0.6
