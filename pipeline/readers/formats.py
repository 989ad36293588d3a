"""The registry of formats. A new one is a test, a reader and a line in `FORMATS`."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from ...storage.errors import UserError
from ...storage.pairs import Pair
from . import (
    delimited,
    exports,
    labelled,
    lines,
    log_messengers,
    log_records,
    log_scripts,
    log_tables,
    markdown,
    nested,
    rasa,
    tables,
    workbook,
)
from .document import Document, UnrecognisedError, excerpt, most
from .log import Message, log_pairs
from .records import record_pairs

Reader = Callable[[Sequence[Document]], Iterator[Pair]]

KNOWN = "UTF-8, GB18030 or UTF-16"
# Big5 decodes as GB18030 too, but its commonest characters then fall in this unassigned range.
BIG5_AS_GB = re.compile("[\ue4c6-\ue765]")


class Format(NamedTuple):
    name: str
    fits: Callable[[Document], bool]
    read: Reader
    binary: bool = False
    joined: bool = False  # all files of this format are read together


def each(read: Callable[[Document], Iterator[Pair]]) -> Reader:
    return lambda documents: chain.from_iterable(map(read, documents))


def records(parse: Callable[[Document], Iterator[nested.Record]]) -> Reader:
    return each(lambda document: record_pairs(document, parse(document)))


def log(messages: Callable[[Document], Iterator[Message]]) -> Reader:
    return each(lambda document: log_pairs(document, messages(document)))


def export(tool: str) -> Format:
    return Format(tool, partial(exports.made_by, tool), exports.read_export, joined=True)


# Tried in this order: the surest signs first.
FORMATS = (
    Format("parquet", nested.is_parquet, each(log_records.read_parquet), binary=True),
    Format("xlsx", workbook.is_workbook, each(workbook.read_workbook), binary=True),
    export("mediacrawler"),
    export("weibo-crawler"),
    Format("chat-json", log_records.is_json_log, each(log_records.read_json_log)),
    Format("jsonl", nested.is_json_lines, records(nested.json_lines_records)),
    Format("json", nested.is_json, records(nested.json_records)),
    Format("conv", lines.is_conv, each(lines.read_conv)),
    Format("srt", log_scripts.is_srt, log(log_scripts.srt_messages)),
    Format("whatsapp", log_messengers.is_whatsapp, log(log_messengers.whatsapp_messages)),
    Format("qq", log_messengers.is_qq, log(log_messengers.qq_messages)),
    Format("rasa", rasa.is_rasa, rasa.read_rasa, joined=True),
    Format("qa", labelled.is_labelled, each(labelled.read_labelled)),
    Format("markdown", markdown.is_markdown, each(markdown.read_markdown)),
    Format("yaml", nested.is_yaml, records(nested.yaml_records)),
    Format("chat-table", log_tables.is_delimited_log, each(log_tables.read_delimited_log)),
    Format("tsv", delimited.is_tsv, each(tables.read_tsv)),
    Format("csv", delimited.is_csv, each(tables.read_csv)),
    Format("douban", lines.is_douban, each(lines.read_douban)),
    Format("qingyun", lines.is_qingyun, each(lines.read_qingyun)),
    Format("script", log_scripts.is_script, log(log_scripts.script_messages)),
    Format("tsv", delimited.has_tabs, each(tables.read_tsv)),
    Format("csv", delimited.has_commas, each(tables.read_csv)),
    Format("json", lambda document: document.has_suffix(".json"), records(nested.json_records)),
    Format("chitchat", lines.is_chitchat, each(lines.read_chitchat)),
    Format("parallel", lambda document: True, lines.read_parallel),
)
BY_NAME = {format.name: format for format in FORMATS}
# People know a corpus by its name rather than by its layout.
ALIASES = {
    **dict.fromkeys(["lccc", "sharegpt", "openai", "alpaca"], "json"),
    **dict.fromkeys(["dgk", "xiaohuangji"], "conv"),
    **dict.fromkeys(["tieba", "ptt"], "tsv"),
    **dict.fromkeys(["chatterbot", "yml"], "yaml"),
    **dict.fromkeys(["telegram", "kdconv", "crosswoz"], "chat-json"),
    **dict.fromkeys(["wechat", "cped"], "chat-table"),
    "md": "markdown",
    **dict.fromkeys(["vtt", "ass"], "srt"),
    "stc": "parallel",
}


def format_named(name: str) -> Format:
    key = name.strip().lower().replace("_", "-")
    if format := BY_NAME.get(ALIASES.get(key, key)):
        return format
    raise UserError(f"There is no format '{name}'. Choose one of {', '.join(sorted(BY_NAME))}.")


def format_of(document: Document) -> Format:
    named = format_named(document.settings.format) if document.settings.format else None
    found = next((format for format in FORMATS if format.binary and format.fits(document)), None)
    if found and named and named != found:
        raise UserError(f"{document.name} is {found.name}, not {named.name}. Leave out --format.")
    if not found:
        check_text(document)
    return found or named or next(format for format in FORMATS if format.fits(document))


def unrecognised(document: Document) -> UserError:
    """The refusal of a text that no format fits, with the one that comes nearest."""
    first = document.head_lines
    nearest = "chitchat (a turn on each line)"
    if most(map(log_scripts.SPEECH.match, first), 0.3):
        nearest = "script (a name and a colon before each turn)"
    shown = ", ".join(repr(excerpt(line)) for line in first[:3])
    return UserError(
        f"Cannot tell the format of {document.name}. It begins: {shown}.\n"
        f"To read it anyway, add --format {nearest}. If it is one of two parallel files, name both."
    )


def check_text(document: Document) -> None:
    name = document.name
    if document.start.startswith(b"\xd0\xcf\x11\xe0"):
        raise UserError(f"{name} is an old or encrypted Office file. Save it as a plain .xlsx.")
    if not document.head_lines:
        raise UnrecognisedError(f"{name} is empty. Name a file that holds dialogues.")
    if most("\0" in line for line in document.head_lines):
        raise UnrecognisedError(
            f"{name} is binary, not text. Name a text, JSON, .xlsx or Parquet file of dialogues."
        )
    # In pieces, as a JSON file may be one line, whose head ends in the middle of a character.
    pieces = re.findall(".{1,200}", "\n".join(document.head_lines))
    if most("\ufffd" in piece for piece in pieces):
        raise UnrecognisedError(
            f"{name} is binary, or text that is not in {document.settings.encoding or KNOWN}. "
            "Save it as UTF-8, or name its encoding with --set read.encoding=NAME."
        )
    guessed = not document.settings.encoding and document.encoding == "gb18030"
    if guessed and most(map(BIG5_AS_GB.search, document.head_lines), 0.25):
        raise UserError(
            f"{name} looks like Big5. Save it as UTF-8, or add --set read.encoding=cp950."
        )
    if document.head_lines[0].lstrip().lower().startswith(("<!doctype", "<html", "<?xml")):
        raise UnrecognisedError(f"{name} is a web page or XML. Name the data file itself.")
    if document.head.startswith("version https://git-lfs"):
        raise UserError(f"{name} is a Git LFS pointer, not the data. Run `git lfs pull`.")
