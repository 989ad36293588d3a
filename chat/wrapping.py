"""Take a user's own words out of what a bot framework has put around them."""

import re

LONGEST = 100_000  # characters, without pictures. Nothing longer is a wrapped message.
NO_WORDS = "…"  # stands for a message that was only a mention or a picture

CQ_CODE = re.compile(r"\[CQ:[^\[\]]*+\]")  # OneBot's mentions, pictures and quotes
CQ_ESCAPES = {"&#91;": "[", "&#93;": "]", "&#44;": ",", "&amp;": "&"}
# AstrBot quotes a group's last messages, and then the one to answer.
CHAT_ROOM = re.compile(
    r"You are now in a chatroom\.(?>.*Now, a new message is coming: `)(.*)`\.\s*Please react",
    re.DOTALL,
)
MARKUP = re.compile(
    r"<(system_reminder|Quoted Message|image_caption)>(?:(?!<\1>).)*?</\1>"
    r"|\[(?:mirai:|At:|Image Attachment:|User ID:)[^\[\]]*+\]|\[Image\]"
    r"|<(?:at|img|quote) [^<>]*+>(?:[^<>]{0,40}</at>)?|<@[!&]?\w++>|@_user_\d+"
    r"|!\[[^\[\]]*+\]\([^()\s]*+\)"
    r"|@[^@\n\u2005]{1,32}\u2005(?=\s*\S)",  # WeChat ends a name, spaces and all, with U+2005
    re.DOTALL,
)
CLOCK = r"\d{1,2}:\d\d(?::\d\d)?"
OPENING = re.compile(
    rf"\[[^\n]{{1,64}}?/(?:[\d-]{{5,10}} )?{CLOCK}\] ?[:：]"  # [张三/12:01]:
    r"|「.{1,500}?」\n(?:- ){3,}-"  # the message that WeChat quotes
    r"|[@＠][^\s@＠，。？！,?!:：]{1,32}[\s:：，,]",
    re.DOTALL,
)
LAST_MENTION = re.compile(r"(?<=[\s？?。！!])@[^\s@，。？！,?!.]{1,32}$")
MOST_OPENINGS = 20
# What the sender typed, quoted or sent. A nickname in a label would be a crisis in every message.
SENDERS_CHOICE = ("@", "＠", "「", "<Quoted Message>", "<image_caption>")


def unwrapped(message: str) -> str:
    """The message without speaker labels, mentions, quotes, pictures and a framework's notes."""
    text = without_cq_codes(message)
    if len(text) > LONGEST:
        return text
    if room := CHAT_ROOM.match(text.lstrip()):
        text = room[1]
    text = MARKUP.sub(cut, text).strip()
    for _ in range(MOST_OPENINGS):
        if not (opening := OPENING.match(text)) or cut(opening).strip():
            break
        text = text[opening.end() :].lstrip()
    text = LAST_MENTION.sub(cut, text).strip()
    return message if text == message.strip() else text or NO_WORDS


def without_cq_codes(message: str) -> str:
    text, codes = CQ_CODE.subn(" ", message)
    for escape, sign in CQ_ESCAPES.items() if codes else ():
        text = text.replace(escape, sign)
    return text


def cut(wrapping: re.Match[str]) -> str:
    """What is left of it: nothing, unless it holds a cry for help."""
    if not wrapping[0].startswith(SENDERS_CHOICE):
        return " "
    from ..settings.triage import AFTER_CRISIS_REPLY, CRISIS_REPLY  # slow to import
    from .triage.sure import matches

    words = wrapping[0].replace(CRISIS_REPLY, "").replace(AFTER_CRISIS_REPLY, "")
    return wrapping[0] if matches("crisis", words) else " "
