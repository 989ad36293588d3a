"""Chat logs as tables with a row for each utterance: WeChat's exporters, CPED and their like."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice

from ...storage.errors import UserError
from ...storage.pairs import Pair
from .columns import is_header, plain
from .delimited import TITLE_ROWS, Row, head_rows, split_rows
from .document import Document, most
from .log import Message, log_pairs
from .log_notices import MEDIA, RECALLED, SYSTEM
from .log_times import Clock
from .nested import parse_line

# Column names, the likeliest first, without their underscores and spaces.
TEXT = (
    "strcontent utterance msg message messagecontent messagetext msgcontent content text 消息内容 "
    "聊天内容 发言内容 对话内容 内容 消息 台词 发言 文本 訊息內容 內容 訊息 sentence line "
    "body value"
)
SPEAKER = (
    "fromid senderid senderusername senderwxid 发送者微信id 发送人id 发送者id speakerid sender "
    "speaker from fromuser sendername speakername 发送人 发送者 发送方 发送者昵称 发送人昵称 "
    "发言人 发言者 说话人 发信人 發送者 發送人 發言人 发送者身份 role 角色 character talker"
)
# A table of reviews or comments has these too, but its writers seldom come back.
VAGUE_SPEAKER = (
    "qq qq号 userid uid user username author name nickname 用户 用户名 昵称 姓名 名字 人物"
)
OTHER_NAMES = "remark 备注 发送者备注 群昵称 senderdisplayname accountname"
IS_MINE = "issender issend isself isme isfromme fromme 是否发送 是否本人 是否自己发送"
CONVERSATION = (
    "dialogueid dialogid conversationid convid sessionid chatid threadid roomname roomid "
    "strtalker talkerid talker conversation session chat 会话id 对话id 会话编号 对话编号 会话 "
    "聊天对象 群名称 群名"
)
TIME = (
    "strtime formattedtime createtime dateunixtime timestamp timestampms datetime sendtime msgtime "
    "createdat sentat time 发送时间 消息发送时间 消息时间 聊天时间 "
    "日期时间 时间 發送時間 時間 date 日期"
)
KIND = "typename 消息类型 msgtype messagetype type localtype 类型 類型"
TITLES = {"title", "标题", "question", "问题", "rating", "评分"}

ME = ("me", "我")
YES = {"1", "1.0", "true", "True", "TRUE", "是"}
SYSTEM_SPEAKERS = {"系统消息", "系统通知", "系统提示", "10000"}
KINDS = {
    RECALLED: "撤回|recall|revoke|^(?:10002|81)$",
    SYSTEM: "系统|系統|通知|拍一拍|system|service|notice|^(?:10000|80)$",
    MEDIA: (
        "图片|圖片|语音|語音|视频|影片|表情|文件|位置|名片|链接|分享|红包|转账|通话|音乐|小程序|"
        "卡片|转发|聊天记录|未知|image|photo|picture|voice|audio|video|sticker|emoji|gif|file|"
        "location|link|card|call"
    ),
}
WECHAT_MEDIA = {3, 34, 35, 37, 42, 43, 47, 48, 49, 50, 62, 66}
WECHAT_QUOTE = 57 * 2**32 + 49  # a subtype stands in the upper bits


@dataclass(frozen=True)
class LogColumns:
    text: int
    speakers: Sequence[int]  # the first tells speakers apart, and the rest are other names
    mine: int | None
    conversation: int | None
    times: Sequence[int]  # one column, or a date's and a time's
    kind: int | None
    talker: int | None  # the speaker in some exports, and the other party in others
    sure: bool  # the names alone show that this is a log


def log_columns(document: Document, header: Sequence[str]) -> LogColumns | None:
    """Where a header has its messages, unless it has pairs."""
    names = [re.sub("[_-]", "", plain(name)) for name in header]

    def every(wanted: str) -> list[int]:
        return [names.index(name) for name in wanted.split() if name in names]

    def first(wanted: str) -> int | None:
        return next(iter(every(wanted)), None)

    text, mine, times = first(TEXT), first(IS_MINE), every(TIME)[:1]
    numbered = (document.settings.response_column or "").isdecimal()
    if text is None or numbered or is_header(document, header):
        return None
    sure = bool(every(SPEAKER)) or mine is not None
    speakers = every(f"{SPEAKER} {VAGUE_SPEAKER}") if sure or TITLES.isdisjoint(names) else []
    # With no speakers, the numbers of dialogues and their utterances are a log too.
    sure |= not speakers and any(re.fullmatch("(dialog(ue)?|对话)(id|编号)", n) for n in names)
    conversation = next((at for at in every(CONVERSATION) if [at] != speakers[:1]), None)
    speakers = [at for at in speakers if at != conversation]
    if times and names[times[0]] in ("time", "时间", "時間"):
        times = [*every("date 日期")[:1], *times]
    talker = first("talker") if mine is not None else None
    speakers += every(OTHER_NAMES) if speakers or sure else []
    return LogColumns(text, speakers, mine, conversation, times, first(KIND), talker, sure)


def fitted(document: Document, columns: LogColumns, rows: Sequence[list[str]]) -> LogColumns | None:
    """The columns as the first rows show them to be used, or None if these are not a log."""
    last = max(columns.text, *columns.speakers, columns.mine or 0, 0)
    if not (rows := [row for row in rows if len(row) > last]):
        return None
    if not columns.sure:
        who = {row[at] for row in rows for at in columns.speakers[:1]}
        forced = document.settings.format and who
        return (
            columns
            if forced or 1 < len(who) <= max(2, min(0.75 * len(rows), 5 + len(rows) // 3))
            else None
        )
    if columns.mine is not None and [columns.talker] == columns.speakers[:1]:
        sides = defaultdict(set)
        for row in rows:
            sides[row[columns.speakers[0]]].add(row[columns.mine])
        if columns.conversation is None and most(len(both) > 1 for both in sides.values()):
            return replace(columns, conversation=columns.talker, speakers=())
    return columns


def find_header(document: Document, rows: Sequence[list[str]]) -> tuple[int, LogColumns] | None:
    for at, row in enumerate(rows[:TITLE_ROWS]):
        if len(row) > 1 and is_header(document, row):
            break
        named = log_columns(document, row) if len(row) > 1 else None
        if named and (columns := fitted(document, named, rows[at + 1 :])):
            return at, columns
    return None


def is_log(document: Document, rows: Iterable[Row]) -> bool:
    filled = (row for _, row in rows if any(row))
    return find_header(document, list(islice(filled, 100))) is not None


def delimiter_of(document: Document) -> str | None:
    marks = [mark for mark in ",\t;|" if any(mark in s for s in document.head_lines[:TITLE_ROWS])]
    return next((m for m in marks if find_header(document, head_rows(document, m))), None)


def is_delimited_log(document: Document) -> bool:
    return delimiter_of(document) is not None


def read_delimited_log(document: Document) -> Iterator[Pair]:
    rows = split_rows(document, document.lines(), delimiter_of(document) or ",")
    return row_pairs(document, rows)


def row_pairs(document: Document, rows: Iterable[Row]) -> Iterator[Pair]:
    rows = (row for row in rows if any(row[1]))
    first = list(islice(rows, 100))
    if not (found := find_header(document, [row for _, row in first])):
        raise UserError(
            f"{document.name} has no columns of speakers and their messages. "
            "Give them the headers speaker and text."
        )
    at, columns = found
    header, first = first[at][1], first[at + 1 :]
    document.skip("rows above the header", at)
    return log_pairs(document, row_messages(document, columns, header, chain(first, rows)))


def row_messages(
    document: Document, columns: LogColumns, header: list[str], rows: Iterable[Row]
) -> Iterator[Message]:
    clock, width = Clock(), len(header)
    for number, row in rows:
        if len(row) != width:
            if any(map(str.strip, row[width:])):
                document.malformed(number, f"{len(row)} cells in a table of {width} columns")
                continue
            row = row + [""] * (width - len(row))
        if row == header:
            document.skip("repeated headers")
        elif message := message_in(document, columns, clock, number, row):
            yield message


def message_in(
    document: Document,
    columns: LogColumns,
    clock: Clock,
    number: int,
    row: Sequence[str],
    conversation: object = None,
) -> Message | None:
    """The row's message, unless the row is counted as a notice or as media."""
    names = [row[at].strip() for at in columns.speakers]
    speaker: object = (names[0] or tuple(names)) if names else None
    why = columns.kind is not None and unspoken(row[columns.kind], bool(columns.times))
    if why or speaker in SYSTEM_SPEAKERS:
        document.skip(why or SYSTEM)
        return None
    if columns.mine is not None:
        if row[columns.mine].strip() in YES:
            speaker = ME
            names += ME
        speaker = speaker or "?"
    if columns.conversation is not None:
        conversation = conversation, row[columns.conversation]
    text, times = row[columns.text], columns.times
    if text.startswith('{"') and isinstance(wrapped := parse_line(text), dict):  # PyWxDump
        text = str(wrapped.get("msg", ""))
    stamp = row[times[0]] if len(times) == 1 else " ".join([row[at] for at in times])
    return Message(number, conversation, clock.of_cell(stamp), speaker, text, names)


@lru_cache(256)
def unspoken(kind: str, timed: bool) -> str | None:
    """Why a message of this type has no words, if so. In a timed log, a number is WeChat's code."""
    kind = kind.strip().lower().removesuffix(".0")[:40]
    if kind.isdecimal() and not timed:
        return None
    why = next((why for why, names in KINDS.items() if re.search(names, kind)), None)
    if not why and kind.isdecimal() and int(kind) != WECHAT_QUOTE:
        return MEDIA if int(kind) in WECHAT_MEDIA or int(kind) > 1000 else None
    return None if "引用" in kind else why
