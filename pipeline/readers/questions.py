"""Telling a question from other text, and parting several questions that share a cell."""

import json
import re
from collections.abc import Iterable

from .document import most

ASKING = re.compile(
    r"[?？]|[吗嗎呢么麼]\W*$|怎[么麼样樣]|如何|什[么麼]|为何|為何|[哪啥咋谁誰]|多[少久长長大远遠]|"
    r"[几幾][点點天个個号號岁歲次折]|是否|能否|可否|([^\W\d])[不没沒]\1|"
    r"^(?:how|what|why|when|where|who|which|can|do|does|is|are)\b",
    re.IGNORECASE,
)
# A header may say how its cells are parted: 相似问题(多个用##分隔), 问题（一行一个）.
NOTED_MARK = re.compile(
    r"(?:用|以|by |with )\W??(\W+?|\w{2,4}?)[”\"'」]?\s*(?:分隔|隔开|分割|\)|$)"
)
NOTED_SEVERAL = re.compile(r"[一每]行一[个条]|多个|分隔|隔开|per line|separated", re.IGNORECASE)
NAMED_MARKS = {"逗号": "[,，]", "分号": "[;；]", "顿号": "、", "斜杠": "/", "空格": r"\s"}
LIST_MARKS = re.compile(r"\n|#{2,}|&&|[|｜；]|;(?! [a-z])")
# These also stand within one question: 支持微信/支付宝吗？
DOUBTFUL_MARKS = re.compile(r"[/、,，]|(?<=[?？])(?![?？])")


def asks(text: str) -> bool:
    return bool(ASKING.search(text[:500]))


def mostly_ask(texts: Iterable[str], share: float = 0.5) -> bool:
    return most(map(asks, texts), share)


def noted_mark(header: str) -> str | None:
    """The pattern that parts a column's cells, if its header names one."""
    if not (noted := NOTED_MARK.search(header[:100])):
        return None
    if noted[1].isalpha():
        return NAMED_MARKS.get(noted[1][-2:])
    mark = noted[1].strip(" “\"'「")
    same = (marks for marks in NAMED_MARKS.values() if len(mark) == 1 and mark in marks)
    return next(same, re.escape(mark)) if mark else None


def parts_of(text: str, mark: str | re.Pattern[str]) -> list[str]:
    return [part.strip() for part in re.split(mark, text) if part.strip()]


def json_strings(cell: str) -> list[str] | None:
    """The texts of a cell that holds a JSON list of them."""
    try:
        value = json.loads(cell) if cell.lstrip().startswith("[") else None
    except (ValueError, RecursionError):
        return None
    is_texts = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return value if is_texts else None


def listed_questions(cell: str, header: str) -> list[str]:
    """The questions of a cell in a column that is meant for several."""
    if (listed := json_strings(cell)) is not None:
        return listed
    if mark := noted_mark(header):
        return parts_of(cell, f"\n|{mark}")
    if len(parts := parts_of(cell, LIST_MARKS)) != 1:
        return parts
    pieces = [piece for piece in parts_of(cell, DOUBTFUL_MARKS) if len(piece) > 1]
    return pieces if len(pieces) > 1 and all(map(asks, pieces)) else parts


def questions_in(cell: str) -> list[str]:
    """The questions of an ordinary cell: its parts if each stands alone, or else the whole."""
    parts = parts_of(cell, LIST_MARKS)
    if len(parts) < 2 or any(part.endswith(tuple("，,、：:。.")) for part in parts):
        return [cell]
    if any(re.match(r"[B-D][.、)）]", part) for part in parts):  # the choices of one question
        return [cell]
    marked = [part.endswith(("?", "？")) for part in parts]
    if any(marked) and not all(map(asks, parts)):
        # A question with a remark before it or after it is one question.
        return parts if len(parts) > 2 and any(marked[:-1]) else [cell]
    barred = not re.search(r"[\n;；]|[a-zA-Z\d] ?[|&]", cell)
    return parts if barred or asks(parts[0]) or len(parts) > 2 else [cell]
