"""The terms that texts are matched on."""

from collections.abc import Sequence
from functools import cache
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
    """Lower-cased words without stop words. A text that has nothing else keeps all its words."""
    lowered = [word.lower() for word in content_words(words) or words]
    return [word for word in lowered if word not in stop_words] or lowered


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
