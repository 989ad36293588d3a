"""Which columns of a table, or keys of a record, hold the pair."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from ...storage.errors import UserError
from ...text.normalize import quotable
from .document import Document

# Usual names, then vaguer ones that count only when no usual one is there.
CONTEXT = (
    "context contexts question questions q query prompt post instruction ask src user human "
    "问题 问 提问 问句 标准问 标准问题 用户问题 常见问题 问题描述 上文 上下文 帖子 微博 原文 "
    "問題 問 提問",
    "input source message text content title request utterance "
    "输入 用户 客户 用户输入 标题 正文 内容 微博正文 微博内容 帖子内容 輸入 標題",
)
RESPONSE = (
    "response responses answer answers a reply replies output completion tgt assistant bot "
    "回答 答案 答 回复 答复 回应 标准答案 标准回答 回复内容 下文 回覆 答覆 回應",
    "comment target 评论 评论内容 输出 机器人 客服 解答 話術 话术 評論 輸出",
)
THREAD = ("thread_id", "post_id", "weibo_id", "note_id")
REMEDY = "Name them with --set read.context_column=NAME --set read.response_column=NAME."


class Columns(NamedTuple):
    context: int
    response: int
    thread: int | None = None
    input: int | None = None  # Alpaca's: it follows the instruction


def plain(name: str) -> str:
    """A header without its case, width, spaces, required-field star or note in brackets."""
    name = unicodedata.normalize("NFKC", name[:100]).casefold().strip(" \t\r\n\ufeff\"'*#:")
    return re.sub(r"\s+", "", re.sub(r"(?<=.)\(.*\)$", "", name))


def candidates(names: Sequence[str], chosen: str | None, tiers: Sequence[str]) -> list[int]:
    for wanted in ([plain(chosen)] if chosen else [], *map(str.split, tiers)):
        if found := [at for at, name in enumerate(names) if name in wanted]:
            return found
    return []


def is_usual(name: str) -> bool:
    return plain(name) in f"{CONTEXT[0]} {RESPONSE[0]}".split()


def both_sides(document: Document, header: Sequence[str]) -> tuple[list[int], list[int]]:
    """The columns that could hold contexts, and responses. A chosen column serves one side."""
    context, response = (
        None if chosen and chosen.isdecimal() else chosen
        for chosen in (document.settings.context_column, document.settings.response_column)
    )
    names = [plain(name) for name in header]

    def without(chosen: str | None) -> list[str]:
        return ["" if chosen and name == plain(chosen) else name for name in names]

    return (
        candidates(without(response), context, CONTEXT),
        candidates(without(context), response, RESPONSE),
    )


def is_header(document: Document, row: Sequence[str]) -> bool:
    return all(both_sides(document, row))


def named_columns(document: Document, header: Sequence[str]) -> Columns | None:
    contexts, responses = both_sides(document, header)
    if not (contexts and responses):
        return None
    for side, found in (("context", contexts), ("response", responses)):
        if len(found) > 1:
            raise UserError(
                f"The columns of {document.name} are ambiguous: "
                f"{listed([header[at] for at in found])} could each be the {side}. "
                f"Rename one, or choose with --set read.{side}_column=NAME."
            )
    names = [plain(name) for name in header]
    (context,), (response,) = contexts, responses
    thread = next((names.index(name) for name in THREAD if name in names), None)
    alpaca = names[context] == "instruction" and "input" in names and names[response] != "input"
    note_columns(document, header[context].strip(), header[response].strip())
    return Columns(context, response, thread, names.index("input") if alpaca else None)


def unnamed_columns(document: Document, rows: Sequence[Sequence[str]]) -> Columns:
    """With no header: the columns that the settings number, or else the only two."""
    chosen = [document.settings.context_column or "", document.settings.response_column or ""]
    width = max(map(len, rows))
    if all(number.isdecimal() and 1 <= int(number) <= width for number in chosen):
        note_columns(document, *chosen)
        return Columns(int(chosen[0]) - 1, int(chosen[1]) - 1)
    wide = [row for row in rows if sum(bool(cell.strip()) for cell in row) > 1] or rows
    cells = [[row[at].strip() for row in wide if at < len(row)] for at in range(min(width, 100))]
    filled = [at for at, column in enumerate(cells) if 2 * sum(map(bool, column)) > len(wide)]
    if len(filled) == 2:
        numbered = len(wide) > 2 and all(cell.isdecimal() for cell in cells[filled[0]][1:])
        half_named = any(len(cell) > 1 and is_usual(cell) for cell in wide[0])
        if not (numbered or half_named):
            return Columns(*filled)
    raise UserError(
        f"Cannot tell which columns of {document.name} hold the context and the response: its "
        f"first row is {listed(wide[0])}.\n{REMEDY} With no header, give numbers from 1."
    )


def note_columns(document: Document, *names: str) -> None:
    document.tally.columns += [name for name in names if name not in document.tally.columns]


def listed(cells: Sequence[str]) -> str:
    """The first cells, for a message."""
    shown = [repr(quotable(cell[:200])[:20]) for cell in cells[:8]]
    return ", ".join(shown) + (", …" if len(cells) > 8 else "")
