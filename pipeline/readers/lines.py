"""Line formats: .conv, qingyun, douban, GPT2-chitchat and parallel files."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from math import inf
from statistics import median

from ...storage.errors import UserError
from ...storage.pairs import Pair
from .document import Document, most
from .streams import path_of

# How the names of parallel files differ: the contexts' word, and the responses'.
SIDES = (
    {"post", "posts", "src", "source", "q", "question", "questions", "query", "context", "ask"}
    | {"contexts", "input", "enc", "from", "问", "问题"},
    {"response", "responses", "tgt", "trg", "target", "a", "answer", "answers", "reply", "cmnt"}
    | {"replies", "comment", "comments", "output", "dec", "to", "答", "回答", "答案"},
)
NOT_A_TURN = re.compile(
    r"^\s*(?:#+ |[-*•>] |\d+[.、)）](?!\d)|[一二三四五六七八九十]+、)"  # a heading or a list
    r"|^\s*(?:[-=*_~`#]{3}|\|.*\|)"  # a rule or a table
    r"|^.{0,40}(?:\d[-/.年]\d\d?[-/.月]\d\d?\D{1,6}\d\d?:\d\d|\d:\d\d:\d\d)"  # a time stamp
    r"|^\W?\d\d?:\d\d(?:[\]\s.]|$)|\s\d\d?:\d\d\s*$"
    r"|^\s*(?:[^\W\d][\w ]{0,11}(?<![说說问道是])[：:](?![/)(])|【.{1,8}】\S)"  # a label or a name
    r"|^\s*(?:</?[a-z]+[ >].*>$|[\w.]+ ?= ?[\w\"'\[]|(?:def|import|class) )|^[ -~]*[{};]$"  # code
    r"|^\u3000\u3000|^\w{4,7}，$"  # an indented paragraph, or verse
    r"|^[ -~]{60,}[a-z,]$"  # wrapped English
)


def is_conv(document: Document) -> bool:
    marks = [line.strip()[:2] for line in document.head_lines]
    return "E" in marks and most(mark in ("E", "M", "M ", "M\t") for mark in marks)


def read_conv(document: Document) -> Iterator[Pair]:
    said = [line[2:].strip() for line in document.head_lines if line.startswith("M ")]
    segmented = most(text.count("/") * 5 >= len(text) for text in said if len(text) > 2)

    def turn(line: str) -> str:
        if line[:2] not in ("M ", "M\t"):
            return ""  # counted as malformed
        return join_tokens(line[2:]) if segmented else line[2:]

    lines = ((number, line.strip()) for number, line in document.lines() if line.strip())
    for opening, block in groupby(lines, lambda numbered: numbered[1] == "E"):
        if opening:
            document.skip("empty dialogues", sum(1 for _ in block) - 1)
        else:
            yield from document.dialogue((number, turn(line)) for number, line in block)


def join_tokens(text: str) -> str:
    """Remove the slashes between tokens, without gluing English words."""
    spaced = re.sub(r"(?<=[A-Za-z]{2})/(?=[A-Za-z])|(?<=[A-Za-z])/(?=[A-Za-z]{2})", " ", text)
    return re.sub("/(/(?=/))?", r"\1", spaced)


def is_qingyun(document: Document) -> bool:
    return most(" | " in line and "\t" not in line for line in document.head_lines)


def read_qingyun(document: Document) -> Iterator[Pair]:
    for number, line in document.lines():
        if line.strip():
            context, _, response = line.partition(" | ")
            yield from document.pair(number, context, response)


def is_douban(document: Document) -> bool:
    lines = document.head_lines
    return most((line[:2] in ("0\t", "1\t") and line.count("\t") > 1 for line in lines), 0.7)


def read_douban(document: Document) -> Iterator[Pair]:
    for number, line in document.lines():
        label, *turns = line.rstrip("\t").split("\t")
        if label == "1" and len(turns) > 1:
            yield from document.pair(number, turns[-2], turns[-1], history=turns[:-2])
        elif label == "0":
            document.skip("wrong answers (label 0)")
        elif line.strip():
            document.malformed(number, "not a label of 0 or 1 and two or more turns")


def is_chitchat(document: Document) -> bool:
    """Blank lines part it into short dialogues, whose lines look like things that people say."""
    runs = groupby(document.head.split("\n"), lambda line: bool(line.strip()))
    lengths = [len(list(run)) for spoken, run in runs if spoken]
    if len(lengths) < 2 or median(lengths) > 40 or most(length == 1 for length in lengths):
        return False
    lines = document.head_lines
    marked_up = document.has_suffix(".md", ".rst") and any(map(NOT_A_TURN.search, lines))
    prose = most(len(line) > 60 and line.rstrip().endswith("。") for line in lines)
    return not (marked_up or prose or most(map(NOT_A_TURN.search, lines), 0.25))


def read_chitchat(document: Document) -> Iterator[Pair]:
    for spoken, block in groupby(document.lines(), lambda numbered: bool(numbered[1].strip())):
        if spoken:
            yield from document.dialogue(block)


def side_of(document: Document) -> tuple[tuple[str, ...], int] | None:
    """For one of two parallel files: the rest of its name, and 0 for contexts or 1 for replies."""
    words = re.split(r"[\W_]+", path_of(document.location).lower())
    for at in reversed(range(len(words) - len(re.split(r"[\W_]+", document.name)), len(words))):
        for side, names in enumerate(SIDES):
            if words[at] in names:
                return (*words[:at], "", *words[at + 1 :]), side
    return None


def read_parallel(documents: Sequence[Document]) -> Iterator[Pair]:
    first, second = documents
    counts = [0, 0]  # up to the last line that is not blank
    wanted = first.settings.max_pairs or inf
    last: Sequence[Pair] = ()
    for both in zip_longest(first.lines(), second.lines()):
        texts = [numbered[1].strip() if numbered else "" for numbered in both]
        number = (both[0] or both[1])[0]
        counts = [number if text else count for text, count in zip(texts, counts, strict=True)]
        if any(texts) and None not in both and not last:
            pairs = (second if texts[0] else first).pair(number, *texts)
            if wanted := wanted - len(pairs):
                yield from pairs
            else:  # nobody asks for more after this one, so it waits until the lines are counted
                last = pairs
    if counts[0] != counts[1]:
        raise UserError(
            f"{first.name} has {counts[0]:,} lines but {second.name} has {counts[1]:,}. Parallel "
            "files must match line by line: find the missing lines."
        )
    yield from last
