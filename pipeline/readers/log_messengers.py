"""The text exports of QQ and WhatsApp, and of the tools that imitate them."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from .document import MAX_LINE, Document, most
from .log import Message
from .log_notices import SYSTEM
from .log_times import STAMP, Clock

# A line with the time and the writer, in either order. The text follows on lines of its own.
QQ_HEADS = (
    re.compile(rf"{STAMP}(?:\s+|$)(?P<who>.{{0,100}})$"),
    re.compile(rf"(?P<who>\S.{{0,100}}?)(?<![:：\s])\s+\(?{STAMP}\)?:?\s*$"),
)
QQ_SECTION = re.compile(r"={20,}\s*$|消息(?:分组|对象)[:：]|消息记录（此消息记录为文本格式")
QQ_WRITER = re.compile(r"(?:【[^】]*】)?(.*?)\s*(?:[(（](\d{4,})[)）]|<([^<>]+@[^<>]+)>)?")
QQ_SYSTEM = {"10000", "1000000", "系统消息", "系统提示"}
QQ_ANONYMOUS = "80000000"
# `time - name: text` on Android, `[time] name: text` on iOS. A system line has no name.
WHATSAPP_HEAD = re.compile(
    rf"[\u200e\u200f]?\[?{STAMP}(?:\]\s?|\s[-–]\s|\s(?=[^:：]+[:：]))"
    r"(?:(?P<who>[^:：\"“「]{1,60})(?::\s|：|:$|:(?=[^\x00-\x7f])))?(?P<text>.*)"
)
DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")

Matcher = Callable[[str], re.Match[str] | None]


def entries(document: Document, head_of: Matcher) -> Iterator[tuple[int, re.Match[str], str]]:
    """Each line that opens a message, with its number and the lines up to the next one."""
    start, head, body = 0, None, ""
    for number, line in document.lines():
        if line and (found := head_of(line)):
            if head:
                yield start, head, body
            start, head, body = number, found, ""
        elif not head:
            document.skip(SYSTEM, bool(line.strip()))
        elif len(body) <= MAX_LINE:
            body += "\n" + line
    if head:
        yield start, head, body


def opens_messages(document: Document, head_of: Matcher) -> bool:
    """Such lines come early and often, though a message may have many lines."""
    heads = [bool(head_of(line)) for line in document.head_lines]
    return any(heads[:10]) and sum(heads) > 1 and most(heads, 0.1)


def qq_head(document: Document) -> re.Pattern[str]:
    return max(QQ_HEADS, key=lambda head: sum(bool(head.match(s)) for s in document.head_lines))


def is_qq(document: Document) -> bool:
    head = qq_head(document).match
    if QQ_SECTION.match(document.head_lines[0]) and any(map(head, document.head_lines)):
        return True
    # A table or a program's log has a time on every line.
    heads = [head(line) for line in document.head_lines]
    plain = not most("\t" in line.strip() for line in document.head_lines)
    return plain and opens_messages(document, head) and not most(heads, 0.7)


def qq_messages(document: Document) -> Iterator[Message]:
    clock, conversation, head_of = Clock(), 0, qq_head(document).match
    for number, head, body in entries(document, lambda s: head_of(s) or QQ_SECTION.match(s)):
        if head.re is QQ_SECTION:
            conversation += 1
            continue
        day, time, who = head.group("date", "time", "who")
        speaker, names = qq_writer(who)
        if speaker in QQ_SYSTEM:
            document.skip(SYSTEM)
        else:
            yield Message(number, conversation, clock.seconds(day, time), speaker, body, names)


@lru_cache(4096)
def qq_writer(who: str) -> tuple[str, tuple[str, ...]]:
    """The speaker, by account where there is one since names change, and the speaker's names."""
    found = QQ_WRITER.fullmatch(who.strip())
    name, number, address = found.groups("") if found else (who, "", "")
    account = "" if number == QQ_ANONYMOUS else number or address
    return account or name or "?", (name, account, who.strip())


def is_whatsapp(document: Document) -> bool:
    heads = [head for line in document.head_lines if (head := WHATSAPP_HEAD.match(line))]
    if not (opens_messages(document, WHATSAPP_HEAD.match) and most(h["who"] for h in heads[-50:])):
        return False
    levels = {"DEBUG", "INFO", "WARN", "WARNING", "ERROR"}  # a program's log looks much the same
    return not most(levels & set(re.findall("[A-Z]+", h["who"] or "")) for h in heads) and not most(
        "\t" in line.strip() for line in document.head_lines
    )


def whatsapp_messages(document: Document) -> Iterator[Message]:
    clock = Clock()
    for number, head, body in entries(document, WHATSAPP_HEAD.match):
        day, time, who, text = head.groups()
        if not who:
            document.skip(SYSTEM)
            continue
        text = without_ios_notes(text, body) if "\u200e" in text else text + body
        names = whatsapp_writer(who)
        yield Message(number, 0, clock.seconds(day, time), names, text, names)


def without_ios_notes(line: str, body: str) -> str:
    """iOS puts an invisible mark before all that it writes itself, in any language."""
    before, _, note = line.partition("\u200e")
    if " • " in before:  # a document's name and pages
        return ""
    if note.startswith("<"):  # an attachment beside its caption, or the note of an edit
        return before + body
    if note.startswith("@") or before.strip():
        return re.sub(r"\u200e(?:\w+ omitted|\w+已(?:忽略|省略|略去))$", "", line) + body
    return ""


@lru_cache(4096)
def whatsapp_writer(who: str) -> tuple[str]:
    return (" ".join(DIRECTION_MARKS.sub("", who).lstrip("~").split()),)
