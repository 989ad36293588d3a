"""Records streamed out of JSON, JSON Lines, YAML and Parquet."""

import json
import re
from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

from ...storage.errors import UserError
from .document import Document, most
from .parts import PARTS
from .streams import check_unpacked

Record = tuple[int, Any]
Event = tuple[str, Any]  # as ijson names them

MAX_NESTING = 32
MAX_JSON_VALUE = 50_000_000  # characters of one string, which may be a picture beside a dialogue
BLOCK = 2**16
SPEAKER_KEYS = ("role", "from")
TEXT_KEYS = ("content", "value", "text", "tool_calls")
STREAMED = object()  # stands for a value whose records have been handed on


class TooDeepError(ValueError):
    def __str__(self) -> str:
        return f"nested over {MAX_NESTING} deep"


def is_turn(value: Any) -> bool:
    if isinstance(value, dict):
        return any(key in value for key in SPEAKER_KEYS) and len(value.keys() & TEXT_KEYS) > 0
    return not isinstance(value, list)


def parse_line(line: str) -> Any:
    """A JSON array or object, with numbers as they were written, or else None."""
    try:
        value = json.loads(line, parse_int=str, parse_float=str, strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, list | dict) else None


def is_json_lines(document: Document) -> bool:
    parsed = [parse_line(line) is not None for line in document.head_lines]
    return len(parsed) > 1 and (
        parsed[0] or (most(parsed, 0.49) and len(document.head_lines[0]) > 2)
    )


def is_json(document: Document) -> bool:
    # A Weibo text may open with an emoticon, `[可怜]`, or with `{face:8}`.
    return bool(re.match(r'\s*(\[\s*[\[{"\]]|\{\s*["}])', document.head))


def is_yaml(document: Document) -> bool:
    keyed = re.search(r"^[\"']?conversations[\"']?:\s", document.head, re.MULTILINE)
    return bool(keyed) or document.has_suffix(".yml", ".yaml")


def is_parquet(document: Document) -> bool:
    return document.start.startswith(b"PAR1")


def json_lines_records(document: Document) -> Iterator[Record]:
    for number, line in document.lines():
        if (value := parse_line(line)) is not None:
            yield number, value
        elif line.strip():
            document.malformed(number, "not a JSON array or object")


def json_records(document: Document) -> Iterator[Record]:
    if is_json_lines(document):
        return json_lines_records(document)
    return walk_json(document, partial(records_in, document))


def walk_json(
    document: Document, find: Callable[[Iterator[Event]], Iterator[Any]]
) -> Iterator[Record]:
    """What `find` makes of the parser's events, numbered."""
    import ijson

    document.unit, number = "record", 0
    with document.text() as text:
        events = chain.from_iterable(json_events(document, text))
        try:
            for number, record in enumerate(find(events), 1):
                yield number, record
        except (ijson.JSONError, TooDeepError) as error:
            cause = error.args[0] if error.args else error
            raise UserError(
                f"{document.name} is not valid JSON after record {number}: "
                f"{first_line(cause)}. Mend it, or copy it again if it was cut short."
            ) from None


def json_events(document: Document, text: IO[str]) -> Iterator[list[Event]]:
    """The parser's events, a block of text at a time.

    The parser scans an unfinished string anew with each block, so blocks double until it ends.
    """
    import ijson

    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    unfinished = 0
    try:
        while block := text.read(max(BLOCK, min(unfinished, MAX_JSON_VALUE - unfinished))):
            if data := block.lstrip("\ufeff").encode():
                parser.send(data)
            unfinished = 0 if events else unfinished + len(block)
            if unfinished > MAX_JSON_VALUE:
                raise UserError(
                    f"{document.name} holds a string of over {MAX_JSON_VALUE:,} characters, or as "
                    "much white space. Remove it."
                )
            yield events
            events.clear()
        parser.close()
    except ijson.JSONError:
        yield events  # the records before the fault, so that the message can say where it is
        raise
    yield events


def yaml_records(document: Document) -> Iterator[Record]:
    """From parser events, so `666` and `no` stay text and aliases cannot multiply the data."""
    import yaml

    kinds = {
        yaml.SequenceStartEvent: "start_array",
        yaml.SequenceEndEvent: "end_array",
        yaml.MappingStartEvent: "start_map",
        yaml.MappingEndEvent: "end_map",
        yaml.ScalarEvent: "string",
        yaml.AliasEvent: "null",
    }
    opened: list[int] = []
    line = 1  # where the list or mapping that closed last began

    def events(text: Any) -> Iterator[Event]:
        nonlocal line
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if kind := kinds.get(type(event)):
                if kind.startswith("start"):
                    opened.append(event.start_mark.line + 1)
                elif kind.startswith("end"):
                    line = opened.pop()
                yield kind, getattr(event, "value", None)

    with document.text() as text:
        try:
            for record in records_in(document, events(text)):
                yield line, record
        except (yaml.YAMLError, TooDeepError) as error:
            raise invalid_yaml(document, error, line) from None


def invalid_yaml(document: Document, error: Exception, line: int | None = None) -> UserError:
    """The refusal, at the parser's own line or else at `line`."""
    if mark := getattr(error, "problem_mark", None):
        line = mark.line + 1
    place = "" if line is None else f" at line {line}"
    problem = first_line(getattr(error, "problem", error))
    return UserError(f"{document.name} is not valid YAML{place}: {problem}. Mend it.")


def parquet_records(document: Document) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    document.unit, number, unpacked = "row", 0, 0
    with document.seekable() as file:
        packed = file.seek(0, 2)
        try:
            # By default Arrow reads whole columns ahead, and keeps them.
            parquet = pq.ParquetFile(file, pre_buffer=False, buffer_size=2**20)
            for batch in parquet.iter_batches(batch_size=1024):
                unpacked += batch.nbytes
                check_unpacked(document.name, unpacked, packed)
                for record in batch.to_pylist():
                    number += 1
                    yield number, record
        except (pa.ArrowException, OSError, ValueError):
            raise UserError(
                f"{document.name} is not a whole Parquet file. Download or copy it again."
            ) from None


def records_in(document: Document, events: Iterator[Event]) -> Iterator[Any]:
    """The items of the outermost lists, one at a time, or else each whole top-level value."""
    for event in events:
        if (value := (yield from walk(document, event, events, 1))) is not STREAMED and value:
            yield value


def walk(
    document: Document, event: Event, events: Iterator[Event], depth: int
) -> Generator[Any, None, Any]:
    """Yield the records within a value and return `STREAMED`, or else return the value."""
    if depth > MAX_NESTING:
        raise TooDeepError
    if event[0] == "start_map":
        fields, outer = {}, document.part
        for key in keys(events, depth):
            if key in ("history", "tools"):  # parts of one record
                fields[key] = build(next(events), events, depth + 1)
            else:
                document.part = PARTS.get(key.lower(), outer)
                fields[key] = yield from walk(document, next(events), events, depth + 1)
                document.part = outer
        return STREAMED if any(value is STREAMED for value in fields.values()) else fields
    if event[0] != "start_array":
        return event[1]
    turns, streamed = [], False
    for item in items(events, depth):
        turns.append(item)
        if streamed := streamed or not is_turn(item):
            yield from turns
            turns.clear()
    return STREAMED if streamed else turns


def build(event: Event, events: Iterator[Event], depth: int) -> Any:
    if depth > MAX_NESTING:
        raise TooDeepError
    if event[0] == "start_array":
        return list(items(events, depth))
    if event[0] == "start_map":
        return {key: build(next(events), events, depth + 1) for key in keys(events, depth)}
    return event[1]


def items(events: Iterator[Event], depth: int) -> Iterator[Any]:
    while (event := next(events))[0] != "end_array":
        yield build(event, events, depth + 1)


def keys(events: Iterator[Event], depth: int) -> Iterator[str]:
    while (event := next(events))[0] != "end_map":
        yield str(build(event, events, depth + 1))


def first_line(cause: object) -> str:
    """A parser's complaint, without the excerpt under it."""
    text = cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)
    return text.partition("\n")[0][:80].rstrip(".")
