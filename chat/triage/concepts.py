"""A question as what it is about and what it asks, whichever words it uses for them."""

import math
import re
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ...text.safety import block_form
from ...text.segment import main_dictionary

DIGITS = dict(zip("零一二三四五六七八九两", (*range(10), 2), strict=True))
UNITS = {"十": 10, "百": 100, "千": 1000, "万": 10000}
WEEKDAYS = dict(zip("一二三四五六日天1234567", "12345677" + "1234567", strict=True))
WEEK = "(?:周|星期|礼拜)"
DAY = rf"{WEEK}([一二三四五六日天1-7])(?:[到至~-]{WEEK}?([一二三四五六日天1-7]))?"
NAMED_DAYS = {"工作日": "12345", "平日": "12345", "平时": "12345", "周中": "12345"}
NAMED_DAYS |= {"周末": "67", "双休日": "67", "周六日": "67", "周六周日": "67"}
# A lone 一 is mostly an article.
NUMBER = r"\d+(?:\.\d+)?|[零一二三四五六七八九两十百千万]{2,12}|[二三四五六七八九两十半]"
# 能不能 and a last 不 ask, where any other 不 denies.
ASKING_NOT = re.compile(r"(.{1,2})[不没]\1|(?<=.)(?:不|没有?)(?=[呀啊呢]?$)")
NEGATION = re.compile("不|没|无法|无需|^[无非别勿]$|^未(?!来)|禁止")
PIECE = re.compile(rf"{DAY}|\d+(?:\.\d+)?|[a-z]+[+#]*")  # found before words are cut
DIRECTION = re.compile("[到至成换转改比减送飞往]|升级|降级")
COUNT = re.compile(f"({NUMBER})(.?)")
COURTESIES = ("你好", "谢谢")  # the only fillers whose other spellings mean the same
LONGEST_WORD = 8
LISTED_FREQUENCY = 3000  # enough for a phrase of the lexicon to beat the words that it is made of
CLAUSE = re.compile(r"(?:\w|(?<=\d)\.(?=\d)|(?<=[a-z+])[+#]|(?<=[!-~]) | (?=[!-~]))+")


class Concept(NamedTuple):
    name: str  # the same for every way of saying it
    kind: str  # word, ask, vague, filler, number, day, place, negation, or "contrast N"
    written: str
    clause: int = 0
    side: int = 0  # how many words of direction, such as 到, stand before it


@cache
def lexicon() -> dict[str, Concept]:
    """The concept that each listed spelling stands for."""
    concepts: dict[str, Concept] = {}
    section = ""
    lines = Path(__file__).with_name("lexicon.txt").read_text(encoding="utf-8").splitlines()
    for number, line in enumerate(line for line in lines if line and line[0] != "#"):
        if line.startswith("["):
            section = line.strip("[]")
            continue
        kind = {"same": "word", "contrast": f"contrast {number}"}.get(section, section)
        for spellings in (member.split("/") for member in line.split()):
            concepts |= {one: Concept(spellings[0], kind, one) for one in spellings}
    return concepts | {name: Concept(days, "day", name) for name, days in NAMED_DAYS.items()}


@cache
def words_starting(letter: str) -> dict[str, tuple[int, str]]:
    """The frequency and part of speech of jieba's words, and the lexicon's, with this initial."""
    lines = map(str.split, main_dictionary()[0].get(letter, "").splitlines())
    words = {word: (int(frequency), tag) for word, frequency, tag in lines}
    for word in (word for word in lexicon() if word[0] == letter):
        words[word] = max(words.get(word, (0, ""))[0], LISTED_FREQUENCY), ""
    return words


def cut(text: str) -> list[str]:
    """The likeliest known words. jieba also guesses at new ones, differently in each wording."""
    total = main_dictionary()[1]
    best: dict[int, tuple[float, list[str]]] = {len(text): (0, [])}
    for start in reversed(range(len(text))):
        known = words_starting(text[start])
        best[start] = max(
            (math.log(known.get(word, (1,))[0] / total) + best[end][0], [word, *best[end][1]])
            for end in range(start + 1, min(start + LONGEST_WORD, len(text)) + 1)
            if (word := text[start:end]) in known or len(word) == 1
        )
    return best[0][1]


@lru_cache(2**14)
def concepts_of(text: str) -> tuple[Concept, ...]:
    """The text's concepts in order, without fillers. A text of nothing else keeps them."""
    found, side = [], 0
    for number, clause in enumerate(CLAUSE.findall(block_form(text))):
        for word in clause_words(clause.replace(" ", "")):
            found += [each._replace(clause=number, side=side) for each in word_concepts(word)]
            side += bool(DIRECTION.search(word))
    return tuple(concept for concept in found if concept.kind != "filler") or tuple(
        Concept(c.name if c.name in COURTESIES else c.written, "word", c.written) for c in found
    )


def clause_words(clause: str) -> list[str]:
    clause = ASKING_NOT.sub(lambda m: m[0] if m[0] in lexicon() else m[1] or "", clause)
    words, done = [], 0
    for piece in PIECE.finditer(clause):
        words += [*cut(clause[done : piece.start()]), piece[0]]
        done = piece.end()
    return words + cut(clause[done:])


@lru_cache(2**15)
def word_concepts(word: str) -> tuple[Concept, ...]:
    if word in lexicon():
        return (lexicon()[word],)
    if day := re.fullmatch(DAY, word):
        first, last = (int(WEEKDAYS[one or day[1]]) for one in day.groups())
        days = ("1234567" * 2)[first - 1 :][: (last - first) % 7 + 1]
        return (Concept(days, "day", word),)
    if count := COUNT.fullmatch(word):
        number = Concept(f"{number_value(count[1]):.12g}", "number", count[1])
        return (number, *word_concepts(count[2])) if count[2] else (number,)
    if negation := NEGATION.search(word):
        rest = chain.from_iterable(map(word_concepts, cut(NEGATION.sub("", word))))
        return (Concept("不", "negation", negation[0]), *rest)
    if len(word) == 2 and word[0] in "退续":  # 退租 is the opposite of 租
        return (lexicon()[word[0]], *word_concepts(word[1]))
    if set(word) <= lexicon().keys():  # such as 想买, which is two words that often meet
        return tuple(lexicon()[letter] for letter in word)
    if words_starting(word[0]).get(word, (0, ""))[1] == "ns":
        return (Concept(word[:2] + word[2:].rstrip("省市县区"), "place", word),)
    return (Concept(word, "word", word),)


def number_value(written: str) -> float:
    """The value of 30, 三十 or 半."""
    if written[0].isdecimal():
        return float(written)
    if written == "半":
        return 0.5
    total = section = digits = 0
    for letter in written:
        if letter in DIGITS:
            digits = 10 * digits + DIGITS[letter]
        elif letter == "万":
            total, section, digits = (total + section + digits or 1) * UNITS[letter], 0, 0
        else:
            section, digits = section + (digits or 1) * UNITS[letter], 0
    # In 一千五, the last digit stands one place below the unit before it.
    place = UNITS.get(written[-2], 10) // 10 if len(written) > 1 else 1
    return total + section + digits * place


def in_plain_words(text: str) -> str:
    """The text without fillers, and with each concept spelt in one way."""
    return "".join("周" * (c.kind == "day") + c.name for c in concepts_of(text))
