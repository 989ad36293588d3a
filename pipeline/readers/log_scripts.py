"""Scripts of `名字：台词` lines, and subtitles."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from .document import HEAD_LINES, MAX_LINE, Document, Tally, most
from .log import Message
from .log_times import DATE, Clock

ASIDE = r"（[^（）]*）|\([^()]*\)"
SPEECH = re.compile(
    r"\s*(?:\[?\d\d?:\d\d(?::\d\d)?\]?\s*)?"
    rf"[*【\[]{{0,2}}([^\W\d_][\w·.' \u3000-]{{0,19}}?)[*】\]]{{0,2}}\s*(?:(?:{ASIDE})\s*)?"
    r"[：:](?!//)\**\s*([^\t]*)$"
)
SPOKEN_AT = re.compile(rf"(?:{DATE}\s*)?\d\d?:\d\d(?::\d\d)?")
DIRECTION = re.compile(r"[（(【\[〔△▲].*[）)】\]〕]$|[△▲〔]")
COUNT = r"\s*[\d一二三四五六七八九十百零]+\s*"
SCENE = re.compile(
    rf"[#\s【\[（(]*(?:第{COUNT}[场場幕集章回节]|(?:场景|場景|对话|對話){COUNT}"
    r"|(?i:scene|act|dialogue)\s+[\dIVX]|(?:INT|EXT)\.)"
    r"|#+ |[-=*—_]{3,}$|\d+[.、-].{0,30}[日夜内外]$"
)
# What stands before a colon in a script's notes, or in a form, and is nobody's name.
LABEL = re.compile(
    "时间|地点|人物|场景|角色|背景|旁白|字幕|画外音|编剧|导演|注|备注|标题|作者|日期|来源|時間|地點|"
    "場景|姓名|名称|性别|年龄|电话|地址|邮箱|价格|内容|简介|摘要|编号|类型|状态|"
    "(?i:title|author|date|name|time|description|id|type|url|version)"
)
NOT_SPOKEN = "headings and stage directions"

CUE = re.compile(r"\s*(?:(\d{1,3}):)?(\d\d?):(\d\d)(?:[,.:]\d+)?\s*-+>\s*\d")
# An ASS file has a cue on one line, with the text as the last of ten fields.
ASS_CUE = re.compile(r"Dialogue:[^,]*,(\d+):(\d\d):(\d\d)(?:[^,]*,){8}(.*)")
TAGS = re.compile(r"</?[A-Za-z][^<>]*>|<\d[\d:.]+>|\{[\\A-Za-z][^{}]*\}")
SOUNDS = re.compile(rf"{ASIDE}|\[[^\[\]]*\]|【[^【】]*】|^\s*[♪♫].*")
NAMED = re.compile(r"^([^\W\d_]{1,4}(?<![说问道是])|[A-Z]{2,15})[：:]\s*(?=\D)")
NEXT_SPEAKER = re.compile(r"(?:^|\s|(?<=[。？！]))[-–－](?![-–－])\s*(?=\D)")
HAN = re.compile("[\u4e00-\u9fff]")


def is_script(document: Document) -> bool:
    """Most lines are speeches, by a few speakers who come back."""
    trial = replace(document, tally=Tally())
    said = list(speeches(trial, enumerate(document.head_lines), False))
    counts = Counter(message.speaker for message in said)
    others = [s for s in document.head_lines if not (DIRECTION.match(s.strip()) or SCENE.match(s))]
    unread = trial.tally.skipped.total() - (len(document.head_lines) - len(others))
    few = 1 < len(counts) <= max(2, 0.8 * len(said))
    return few and len(said) > unread and not document.has_suffix(".csv", ".tsv")


def script_messages(document: Document) -> Iterator[Message]:
    """Without headings, a blank line ends a dialogue, unless one follows nearly every speech."""
    blocks = re.split(r"\n\s*\n", document.head.strip())[:HEAD_LINES]
    spaced = most(sum(map(bool, map(SPEECH.match, block.split("\n")))) < 2 for block in blocks)
    has_scenes = sum(bool(SCENE.match(line)) for line in document.head_lines) > 1
    return speeches(document, document.lines(), not (spaced or has_scenes))


def speeches(
    document: Document, lines: Iterable[tuple[int, str]], blank_ends: bool
) -> Iterator[Message]:
    scene, name, awaited = 0, "", False  # awaited: the name stood alone, and its words are to come
    clock, time = Clock(), None
    for number, line in lines:
        if not (text := line.strip()):
            scene, name, awaited = scene + blank_ends, "", False
            continue
        if SCENE.match(text):
            scene, name = scene + 1, ""
        elif found := SPEECH.match(text):
            if stamp := SPOKEN_AT.search(text, 0, found.start(2)):
                time = clock.of_cell(stamp[0])
            name, text = "".join(found[1].split()) if HAN.match(found[1]) else found[1], found[2]
            name, awaited = "" if LABEL.fullmatch(name) else name, not text
        elif DIRECTION.match(text):
            text = ""
        elif not (awaited or line[0].isspace()):
            name = ""
        if "（" in text or "(" in text:
            text = re.sub(ASIDE, "", text)
        if name and text:
            yield Message(number, scene, time, name, text, (name,))
        elif not (name and awaited):
            document.skip(NOT_SPOKEN)


def is_srt(document: Document) -> bool:
    first = document.head_lines
    timed = any(map(CUE.match, first[:20])) and most(map(CUE.match, first), 0.1)
    return timed or first[0].strip() == "[Script Info]"


def untagged(line: str) -> list[str]:
    return [part.strip() for part in html.unescape(TAGS.sub("", line)).split("\\N")]


def cues(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, int, list[str]]]:
    """Each cue's line number, its start in seconds, and its lines without their tags."""
    start, seconds, size, ended = -1, 0, 0, False
    shown: list[str] = []
    for number, line in lines:
        if cue := CUE.match(line) or ASS_CUE.match(line):
            if shown and not ended and shown[-1].isdecimal():
                shown.pop()  # the next cue's number, with no blank line before it
            if start >= 0:
                yield start, seconds, shown
            seconds = 3600 * int(cue[1] or 0) + 60 * int(cue[2]) + int(cue[3])
            start, shown, size, ended = number, [], 0, False
            if cue.re is ASS_CUE:
                shown, ended = untagged(cue[4]), True
        elif not line.strip():
            ended = bool(shown)
        elif not ended and size <= MAX_LINE:
            size += len(line)
            shown += untagged(line)
    if start >= 0:
        yield start, seconds, shown


def srt_messages(document: Document) -> Iterator[Message]:
    """A cue is a turn, or two where dashes mark two speakers. A translation is left out."""
    head = cues(enumerate(document.head.split("\n")))
    first = [shown for *_, shown in islice(head, HEAD_LINES) if shown]
    bilingual = most(len({not HAN.search(line) for line in shown}) > 1 for shown in first)
    # Where speakers are not named, what stands before a colon is speech: 记住：别回头.
    named = most((NAMED.match(shown[0].lstrip("-– ")) for shown in first), 0.2)
    for number, seconds, shown in cues(document.lines()):
        lines = (list(filter(HAN.search, shown)) or shown[:1]) if bilingual else shown
        text = " ".join([SOUNDS.sub("", line) for line in lines]).strip()
        dashed = NEXT_SPEAKER.match(text) or any(map(NEXT_SPEAKER.match, lines[1:]))
        if not text:
            document.skip("cues without speech")
        for turn in NEXT_SPEAKER.split(text) if dashed else [text]:
            if turn:
                yield Message(number, 0, seconds, None, NAMED.sub("", turn) if named else turn)
