"""How each network reads a text. Training and serving both come through here."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain

from ..models.sequences import END, START
from ..text.terms import hit_stop_words, terms
from ..text.vocabulary import Vocabulary

MAX_CONTEXT = 64
MAX_REPLY = 32
TEXT_TOKENS, HISTORY_TOKENS = 40, 24  # the ranker's, with their start and end tokens
RANKER_TOKENS = TEXT_TOKENS + HISTORY_TOKENS
HISTORY_TURNS = 2
LEAST_OF_TURN = 4  # tokens; fewer say nothing
PIECE = re.compile(r"[A-Za-z0-9]+|\S")  # the ranker reads characters, so jieba is not needed

Words = Sequence[str]
Tokeniser = Callable[..., list[int]]  # one of the `_ids` functions below


def retriever_ids(vocabulary: Vocabulary, words: Words) -> list[int]:
    return vocabulary.encode(terms(words, hit_stop_words()))[:MAX_CONTEXT]


def context_ids(vocabulary: Vocabulary, words: Words) -> list[int]:
    return vocabulary.encode(words)[:MAX_CONTEXT]


def reply_ids(vocabulary: Vocabulary, words: Words) -> list[int]:
    """A reply's ids. One that is cut short has no end token, which would teach breaking off."""
    ids = vocabulary.encode(words)
    return ids[:MAX_REPLY] if len(ids) > MAX_REPLY else [*ids, END]


def ranker_tokens(words: Words) -> list[str]:
    """Characters, and whole Latin words and numbers: lowered, as BERT's vocabulary has them."""
    return [*chain.from_iterable(map(word_tokens, words))]


@lru_cache(2**16)
def word_tokens(word: str) -> tuple[str, ...]:
    if word.isascii():
        return tuple(word.lower().split())
    return tuple(fold(letter) for letter in word if not letter.isspace())


def fold(letter: str) -> str:
    """Full-width letters and digits become plain ones. Punctuation keeps its Chinese form."""
    return unicodedata.normalize("NFKC", letter).lower() if letter.isalnum() else letter


def ranker_ids(vocabulary: Vocabulary, words: Words, history: Sequence[str] = ()) -> list[int]:
    """The text and then the turns before it, the latest first, each with an end token."""
    ids = [START, *vocabulary.encode(ranker_tokens(words))[: TEXT_TOKENS - 2], END]
    room = HISTORY_TOKENS
    for turn in reversed(history[-HISTORY_TURNS:]):
        if room > LEAST_OF_TURN and (tokens := ranker_tokens(PIECE.findall(turn))):
            earlier = [*vocabulary.encode(tokens)[: room - 1], END]
            ids, room = ids + earlier, room - len(earlier)
    return ids
