"""Chat logs in JSON and its like: Telegram's exports, KdConv, CrossWOZ, or a record a message."""

import io
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, count, groupby, islice
from operator import attrgetter
from typing import Any, NamedTuple

from ...storage.pairs import Pair
from . import nested
from .columns import is_header
from .document import Document, most
from .log import Message, log_pairs
from .log_notices import SYSTEM
from .log_tables import SPEAKER, TEXT, VAGUE_SPEAKER, fitted, log_columns, message_in
from .log_times import Clock
from .nested import Event, Record
from .parts import PARTS
from .records import ASSISTANTS, TURN_KEYS, record_pairs, text_of

LISTS = {*TURN_KEYS, "utterances", "msgs", "log"}  # their messages need name no speaker
FIELDS = set(f"{TEXT} {SPEAKER} {VAGUE_SPEAKER}".split())
TEXT_KEYS = set(TEXT.split())
INNER = ("text", "content", "name", "nickname", "id")  # what stands for an object in a field
MENTIONS = ("mention", "mention_name")
# A full export may list thousands of contacts before its first chat.
TELEGRAM = re.compile(r'\s*\{\s*"about":.*"(?:personal_information|contacts|chats)":', re.DOTALL)


class Place(NamedTuple):
    """The list that a message stands in."""

    number: int = 0
    key: str = ""
    part: str = ""


class Found(NamedTuple):
    number: int
    place: Place
    fields: dict[str, Any]


class Walk:
    """Finds the objects with a text in lists at any depth, holding only one at a time."""

    def __init__(self) -> None:
        self.lists, self.objects = count(1), count(1)
        self.outer_keys: set[str] = set()  # the first of those in the outermost records

    def events(self, events: Iterator[Event]) -> Iterator[Found]:
        for event in events:
            yield from self.value(event, events, Place(), 1)

    def records(self, records: Iterable[Record]) -> Iterator[Found]:
        for number, record in records:
            if isinstance(record, dict) and LISTS.isdisjoint(record) and has_text(record):
                yield Found(number, Place(), record)
                continue
            for found in self.events(events_of(record, 1)):
                yield found._replace(number=number)

    def value(
        self, event: Event, events: Iterator[Event], place: Place, depth: int
    ) -> Iterator[Found]:
        if depth > nested.MAX_NESTING:
            raise nested.TooDeepError
        if event[0] == "start_array":
            place = place._replace(number=next(self.lists))
            while (event := next(events))[0] != "end_array":
                yield from self.value(event, events, place, depth + 1)
        elif event[0] == "start_map":
            fields = yield from self.fields(events, place, depth)
            if place.number >= 0 and has_text(fields):
                yield Found(next(self.objects), place, fields)

    def fields(
        self, events: Iterator[Event], place: Place, depth: int
    ) -> Generator[Found, None, dict[str, Any]]:
        """Yield the messages within an object that is no message itself, and return its fields."""
        fields, inner = {}, False
        while (named := next(events))[0] != "end_map":
            key, event = named[1], next(events)
            if depth <= 2 and len(self.outer_keys) < 100:
                self.outer_keys.add(key)
            if not event[0].startswith("start"):
                fields[key] = event[1]
            elif key not in LISTS and (key in FIELDS or (place.key in LISTS and has_text(fields))):
                fields[key] = nested.build(event, events, depth + 1)
            else:
                inner |= key in LISTS
                outside = Place(-1, key, PARTS.get(key.lower(), place.part))
                yield from self.value(event, events, outside, depth + 1)
        return {} if inner else fields


def has_text(fields: dict[str, Any]) -> bool:
    return not TEXT_KEYS.isdisjoint(map(str.lower, fields))


def events_of(value: Any, depth: int) -> Iterator[Event]:
    if isinstance(value, dict) and depth < nested.MAX_NESTING:
        yield "start_map", None
        for key, inner in value.items():
            yield "map_key", str(key)
            yield from events_of(inner, depth + 1)
        yield "end_map", None
    elif isinstance(value, list) and depth < nested.MAX_NESTING:
        yield "start_array", None
        for inner in value:
            yield from events_of(inner, depth + 1)
        yield "end_array", None
    else:
        yield "string", text_of(value)


def cell_of(value: Any) -> str:
    """A field as text. Telegram gives a text with bold words or links as a list of pieces."""
    if isinstance(value, list):
        return "".join(cell_of(piece) for piece in value if not isinstance(piece, list))
    if isinstance(value, dict):
        inner = next((value[key] for key in INNER if value.get(key)), "")
        return "" if value.get("type") in MENTIONS else text_of(inner)
    return text_of(value)


def are_messages(document: Document, walk: Walk, first: Sequence[Found]) -> bool:
    """Whether these are a log. A chat with an assistant is not: only its answers are replies."""
    if any("in_response_to" in found.fields for found in first):  # ChatterBot's are pairs
        return False
    listed = [found for found in first if found.place.key in LISTS]
    if chats := [found.fields for found in listed or first if found.place.number > 0]:
        roles = {
            cell_of(turn.get(key)).strip().lower() for turn in chats for key in nested.SPEAKER_KEYS
        }
        if roles & {*ASSISTANTS, "system"} and not any("from_id" in turn for turn in chats):
            return False
    if listed:
        return most(log_columns(document, list(found.fields)) for found in listed)
    if is_header(document, list(walk.outer_keys)):  # pairs, with messages beside them
        return False
    header = list(first[0].fields) if first else []
    rows = [[cell_of(found.fields.get(key)) for key in header] for found in first]
    columns = log_columns(document, header)
    return bool(columns and fitted(document, columns, rows))


def is_json_log(document: Document) -> bool:
    import ijson

    if not nested.is_json(document) and not nested.is_json_lines(document):
        return False
    walk, first = Walk(), list[Found]()
    if nested.is_json_lines(document):
        records = enumerate(map(nested.parse_line, document.head_lines))
        first += islice(walk.records(records), 100)
    else:
        head = io.StringIO(document.head)
        with suppress(ijson.JSONError, nested.TooDeepError):  # the head ends anywhere
            events = chain.from_iterable(nested.json_events(document, head))
            for found in islice(walk.events(events), 100):
                first.append(found)
    return are_messages(document, walk, first) or bool(TELEGRAM.match(document.head))


def read_json_log(document: Document) -> Iterator[Pair]:
    if nested.is_json_lines(document):
        return found_pairs(document, Walk().records(nested.json_lines_records(document)))
    walked = nested.walk_json(document, Walk().events)
    return found_pairs(document, (found for _, found in walked))


def read_parquet(document: Document) -> Iterator[Pair]:
    """A Parquet file shows whether it is a log only once it is open."""
    records = nested.parquet_records(document)
    walk, first = Walk(), list(islice(records, 100))
    if are_messages(document, walk, list(islice(walk.records(first), 100))):
        return found_pairs(document, Walk().records(chain(first, records)))
    return record_pairs(document, chain(first, records))


def found_pairs(document: Document, found: Iterable[Found]) -> Iterator[Pair]:
    for document.part, within in groupby(found, attrgetter("place.part")):
        yield from log_pairs(document, messages_of(document, within))


def messages_of(document: Document, found: Iterable[Found]) -> Iterator[Message]:
    clock, columns_of = Clock(), lru_cache(256)(partial(log_columns, document))
    for number, place, fields in found:
        columns = columns_of(tuple(fields))
        if not columns or not (columns.speakers or columns.sure or place.key in LISTS):
            continue  # a text beside the dialogues, such as a goal or a poll's option
        if fields.get("role") == "system":
            document.skip(SYSTEM)
            continue
        row = [value if isinstance(value, str) else cell_of(value) for value in fields.values()]
        if message := message_in(document, columns, clock, number, row, place.number):
            yield message
