"""Messages that mean nothing: a cat on the keyboard, a row of symbols."""

import re
from functools import cache
from itertools import pairwise

from ...text.normalize import HAN
from ...text.safety import block_form
from .concepts import cut, words_starting
from .example_files import messages

HAN_LETTER = re.compile(f"[{HAN}]")
LATIN_WORD = re.compile(r"[^\W_]+")
# Laughter and cheering, at any length.
CHEER = re.compile(r"(?:ha|he|hi|xi)+h?|h{2,}|6+|23+|88+|520|1314")
COMMON = 2000  # a character's frequency as a word of its own, in jieba's dictionary


@cache
def known_latin_words() -> set[str]:
    text = HAN_LETTER.sub(" ", block_form(" ".join(messages("small_talk", "no_danger"))))
    return {word for word in LATIN_WORD.findall(text) if word.isalpha()}


@cache
def known_pairs() -> set[str]:
    """Neighbouring characters, as the examples have them."""
    text = " ".join(messages("small_talk", "no_danger", "self_harm", "business", "facts"))
    return {*map(str.__add__, text, text[1:])}


def is_nonsense(text: str) -> bool:
    """Whether it has no word that the bot knows, or is characters that do not go together."""
    text = block_form(text[:200])
    han = "".join(HAN_LETTER.findall(text))
    words = LATIN_WORD.findall(HAN_LETTER.sub(" ", text))
    unknown = [w for w in words if w not in known_latin_words() and not CHEER.fullmatch(w)]
    if not han:
        return 2 * len(unknown) >= len(words)
    pieces = cut(han)
    in_words = sum(len(piece) - 1 for piece in pieces if len(piece) > 1)
    joined = in_words + sum(a[-1] + b[0] in known_pairs() for a, b in pairwise(pieces))
    rare = sum(len(p) == 1 and words_starting(p).get(p, (0,))[0] < COMMON for p in pieces)
    if len("".join(unknown)) > 3 * len(han) and not joined:
        return True
    return (
        len(set(han)) >= 3 and joined <= (len(han) - 1) / 6 and (len(han) >= 5 or rare == len(han))
    )
