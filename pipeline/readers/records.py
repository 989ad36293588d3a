"""Pairs from records: lists of turns (LCCC, ChatterBot), chats (ShareGPT, OpenAI) and rows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from ...storage.pairs import Pair, text_hash
from .columns import REMEDY, listed, named_columns
from .document import MAX_HISTORY, PADDING, Document
from .nested import SPEAKER_KEYS, TEXT_KEYS, Record
from .tables import row_pair

TURN_KEYS = ("messages", "conversations", "conversation", "dialog", "dialogue", "turns")
USERS = {"user", "human"}
ASSISTANTS = {"assistant", "gpt", "bot", "model", "chatgpt"}


def record_pairs(document: Document, records: Iterable[Record]) -> Iterator[Pair]:
    columns_of = lru_cache(maxsize=64)(partial(named_columns, document))
    for number, record in records:
        if isinstance(record, dict):
            turns = next((record[key] for key in TURN_KEYS if is_list(record.get(key))), None)
            if turns is not None:
                yield from turn_pairs(document, number, turns)
            elif columns := columns_of(tuple(record)):
                row = [text_of(value) for value in record.values()]
                history, author = history_of(record), text_of(record.get("author_hash"))
                yield from row_pair(document, number, row, columns, history, author)
            else:
                keys = listed(list(record))
                document.malformed(number, f"no context and response among {keys}. {REMEDY[:-1]}")
        elif is_list(record):
            yield from turn_pairs(document, number, record)
        else:
            document.malformed(number, "not a list of turns")


def is_list(value: Any) -> bool:
    return isinstance(value, list)


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n")
    return "" if value is None or isinstance(value, list | dict | bytes) else str(value)


def history_of(record: dict[str, Any]) -> list[str]:
    """Earlier turns, kept flat or as [question, answer] lists."""
    history = record["history"] if is_list(record.get("history")) else []
    turns = (text_of(turn) for item in history for turn in (item if is_list(item) else [item]))
    return [turn for turn in turns if turn.strip(PADDING)]


def turn_pairs(document: Document, number: int, turns: Sequence[Any]) -> Iterator[Pair]:
    if not turns:
        document.skip("empty dialogues")
    elif all(isinstance(turn, dict) for turn in turns):
        yield from chat_pairs(document, number, turns)
    else:
        yield from document.dialogue((number, text_of(turn)) for turn in turns)


def chat_pairs(document: Document, number: int, turns: Sequence[dict[str, Any]]) -> Iterator[Pair]:
    """Each assistant turn, with the user turn before it."""
    spoken: list[str] = []
    waiting = False  # the last thing said is a user's turn
    thread_id = ""
    roles = [str(first_of(turn, SPEAKER_KEYS)).strip().lower() for turn in turns]
    if not (USERS | ASSISTANTS) & set(roles):
        document.malformed(number, "no user or assistant turn")
        return
    for role, turn in zip(roles, turns, strict=True):
        text = content_of(first_of(turn, TEXT_KEYS[:3]))
        if role in USERS:
            document.skip("user turns without an answer", waiting)
            thread_id = thread_id or text_hash(text.strip(PADDING))
        elif role not in ASSISTANTS or not text.strip() or turn.get("tool_calls"):
            document.skip("system, tool and empty turns")
            continue
        elif waiting:
            history = spoken[-MAX_HISTORY - 1 : -1]
            yield from document.pair(number, spoken[-1], text, thread_id, history)
        else:
            document.skip("assistant turns without a question")
        spoken.append(text)
        waiting = role in USERS
    document.skip("user turns without an answer", waiting)


def first_of(fields: dict[str, Any], keys: Sequence[str]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def content_of(content: Any) -> str:
    """Text, or the text among a list of parts."""
    if not is_list(content):
        return text_of(content)
    parts = [
        first_of(part, ("text", "value")) if isinstance(part, dict) else part
        for part in content
        if not isinstance(part, dict) or str(part.get("type", "text")).endswith("text")
    ]
    return "\n".join(filter(None, map(text_of, parts)))
