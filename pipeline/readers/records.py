"""Pairs from records: lists of turns (LCCC, ChatterBot), chats (ShareGPT, OpenAI) and rows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from ...storage.pairs import Pair, text_hash
from .columns import REMEDY, Columns, listed, named_columns
from .document import MAX_HISTORY, PADDING, Document
from .faq_rows import ListCell, answer_pairs
from .nested import SPEAKER_KEYS, TEXT_KEYS, Record
from .own_export import is_export
from .questions import mostly_ask
from .tables import row_pairs

TURN_KEYS = ("messages", "conversations", "conversation", "dialog", "dialogue", "turns")
READ_FIELDS = ("history", "author_hash")  # beside those that a table has
USERS = {"user", "human"}
ASSISTANTS = {"assistant", "gpt", "bot", "model", "chatgpt"}


def record_pairs(document: Document, records: Iterable[Record]) -> Iterator[Pair]:
    columns_of = lru_cache(maxsize=64)(partial(named_columns, document))
    for number, record in records:
        if isinstance(record, dict):
            turns = next((record[key] for key in TURN_KEYS if is_list(record.get(key))), None)
            if is_export(record):
                context, response = text_of(record["context"]), text_of(record["response"])
                thread_id = text_of(record["thread_id"])
                yield from document.pair(number, context, response, thread_id, history_of(record))
            elif is_statement(record):
                yield from statement_pairs(document, number, record)
            elif turns is not None:
                yield from turn_pairs(document, number, turns)
            elif columns := columns_of(tuple(record)):
                yield from field_pairs(document, number, record, columns)
            elif document.curated and mostly_ask(record):  # {question: answer, …}
                for question, answer in record.items():
                    yield from answer_pairs(document, number, [question], texts_in(answer))
            else:
                keys = listed(list(record))
                document.malformed(number, f"no context and response among {keys}. {REMEDY[:-1]}")
        elif is_list(record):
            yield from turn_pairs(document, number, record)
        else:
            document.malformed(number, "not a list of turns")


def field_pairs(
    document: Document, number: int, record: dict[str, Any], columns: Columns
) -> Iterable[Pair]:
    """A record as a table's row. In an FAQ, a list holds several questions or answers."""
    row = [
        ListCell(texts_in(value)) if columns.is_faq and is_list(value) else text_of(value)
        for value in record.values()
    ]
    history, author = history_of(record), text_of(record.get("author_hash"))
    columns.unread = [at for at in columns.unread if columns.name(at) not in READ_FIELDS]
    reply = record[columns.header[columns.response]]
    if reply and isinstance(reply, list | dict | bytes) and not row[columns.response]:
        document.malformed(number, "a reply that is not text")
        return ()
    return row_pairs(document, number, row, columns, history, author)


def is_statement(record: Any) -> bool:
    return isinstance(record, dict) and "in_response_to" in record and "text" in record


def statement_pairs(document: Document, number: int, statement: dict[str, Any]) -> Iterator[Pair]:
    """ChatterBot's statement, after what it answers: one text or, before version 1, several."""
    if contexts := texts_in(statement["in_response_to"]):
        yield from answer_pairs(document, number, contexts, [text_of(statement["text"])])
    else:
        document.skip("statements that answer nothing")


def texts_in(value: Any) -> list[str]:
    """A text, or those of a list, whose items may be objects with a `text`."""
    items = value if is_list(value) else [value]
    found = (first_of(item, TEXT_KEYS[:3]) if isinstance(item, dict) else item for item in items)
    return [text for text in map(text_of, found) if text.strip()]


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
    elif all(map(is_statement, turns)):
        for statement in turns:
            yield from statement_pairs(document, number, statement)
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
        elif turn.get("weight") in (0, "0"):  # OpenAI's mark for a turn that is only history
            document.skip("assistant turns of weight 0")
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
