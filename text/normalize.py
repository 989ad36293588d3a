"""Cut markup and personal data out of a text. The corpus and every query go through here.

Each pattern repeats a bounded number of times or consumes what it scans, so time is linear.
"""

import html
import re
import unicodedata
from collections.abc import Callable, Collection
from functools import cache, partial

from opencc import OpenCC

from .leftovers import PLACEHOLDER, cut_leftovers
from .memo import remembering
from .personal import cut_personal_data

# A cut can bring new markup together ("[[哈哈]哈]"), so the rules repeat until nothing changes.
MAX_PASSES = 8

HAN = r"\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
WIDE = rf"{HAN}\u3001-\u303f\uff01-\uff65“”‘’…—"
NAME = r"[\w·-]"
URL_TAIL = r"[\w./?=&%#~+:;@!*-]*+"

INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f"
    r"\u202a-\u202e\u2060-\u206f\u3164\ue000-\uf8ff\ufeff\ufffc-\uffff]"
    # The joiner inside an emoji such as 👩‍💻 is part of the picture.
    r"(?<![\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]\u200d"
    r"(?=[\u2600-\u27bf\U0001f300-\U0001faff]))"
    rf"|\ufe0f(?<=[{WIDE}].)"  # the selector of an emoji that has been lost
)
ENTITY = re.compile(r"&(?:amp;)*+(?:[a-zA-Z]{2,8}|#\d{1,7}|#[xX][\da-fA-F]{1,6});|&(?:amp;|nbsp)")
TAG = re.compile(r"</?(?:a|br|p|div|span|img|b|i|em|strong|font)(?: [\w-]+=[^<>]{1,500})? ?/?>")
CHAIN = re.compile(
    # Exports often lose the "@" of a chain, or its slashes too.
    rf"(?:/ ?/ ?[@＠]|(?<![:：/])//(?: ?[{HAN}]|{NAME}{{2,30}}[:：]|$)"
    rf"|转发微博。? {NAME}{{2,30}}:).*"
)
LINK = re.compile(
    r"(?:(?:话题)?详情请?(?:[见戳]|点击)?[:：]? ?|我在(?:这里)?[:：] ?)?"
    r"(?:https?[:：]|(?<![\w@.])www\.(?=\w)|(?<![\w@.-])(?:[a-z\d-]{1,30}\.){1,3}(?:cn|com)/)"
    rf"{URL_TAIL}|(?<![a-z])alink(?![a-z])|(?:(?<![a-z])O)?网页链接",
    re.ASCII | re.IGNORECASE,
)
MENTION = re.compile(
    r"(?:(?:回[复覆復]|(?<![a-zA-Z])via[.:：]?) ?)?[@＠](?<!@[_.-]@)"
    r"(?![a-zA-Z\d-]{1,40}\.(?:com|cn|net|org|edu))"  # an e-mail address
    rf"(?: (?=[{HAN}]{{2}}))?"
    rf"(?!(?:[我你他她]们?)?(?:一下|了)?(?!{NAME}))"  # the verb: "记得@我"
    rf"(?=[_·-]{{0,9}}[^\W_]){NAME}{{1,30}} ?[:：]?"
)
EMOTICON = re.compile(
    rf"[\[［] ?(?:[a-zA-Z\d]{{0,8}}[{HAN}][{HAN}a-zA-Z\d]{{0,7}}!?|good|ok|doge|haha"
    r"|(?<![a-zA-Z].)[a-zA-Z][a-zA-Z\d]{1,11}) ?[\]］]"  # but not the code `items[key]`
    rf"|\[[{HAN}]{{0,4}}$|^[{HAN}]{{0,4}}\]"  # halved by a length limit
    r"|\{(?:face:\d{1,3}|r\+)\}"
)
STOCK_PHRASE = re.compile(
    r"(?<![^ 。！？])(?!^.{4}[。！]?$)(?:转发微博|分享图片)(?:[。！]| |$)"
    r"|(?:话题| )详情[:：]$"
    r"|#请?(?:在这里)?[插输]入(?:自定义)?话题(?:名称)?#"
    r"|\$\(content\d{1,20}\)|¡ ?(?:评论配图|查看图片)"
    r"|[(（「【](?:分享自|来自 ?[@＠]|使用.{0,8}长微博|(?i:via)(?![a-z]))"
    r"[^()（）「」【】]{0,40}[)）」】]"
    r"|\[(?:cr[.:：][^][]{1,40}|/[^][]{1,6}|V)\]"
    # "Follow @name for more", at the end of a post
    rf"|(?:[(（【]|(?<=[ 。！？~\]]))[^ 。！？(（【]{{0,20}}关注 ?[@＠]{NAME}{{1,30}} ?[)）】]?$"
    r"|[(（「【『](?:图?转|zz)[)）」】』]"
    rf"|(?<![a-zA-Z])via(?:[.:： ]{{0,2}}[{HAN}]{NAME}{{1,20}}|[.:：])$"
    rf"|^[:：] ?(?=[{WIDE}])"
)
# Far cheaper than that search, and true of every text that it can match.
STOCK_SIGN = re.compile(
    r"转发微博|分享|详情|入(?:自定义)?话题|\$\(|¡|来自|长微博|v[iIİı]|V|\[[c/]|关注|转[)）」】』]|zz|:|："
)
TOPIC = re.compile(
    r"[#＃](?<!(?<![a-zA-Z])[CFcf].)(?<!\d.(?=[楼栋线机房汽柴]))"  # not "C#" or "3#楼"
    rf"(?:([^#＃]{{1,40}})[#＃]|(?<![按\da-zA-Z].)(?=[{HAN}]{{2}}))"  # closed, or left open
)
# What a cut leaves behind.
STUMP = re.compile(
    r"[(（【「『《“] ?[)）】」』》”]|^[ ，,、：；;]+|(?<![ ，,、/@])[ ，,、/@]++$"
    r"|(?<=[ 。！？])(?:详[细见]|原[帖文](?:地址|链接)|by|投稿|图片来自|我点评了)[:：]?$"
)
HAN_RUN = re.compile(rf"[{HAN}]+")
TOKEN_SPACE = re.compile(rf" (?:(?<=[{WIDE}] )|(?=[{WIDE}]))")


def decode_html(text: str) -> str:
    if "&" in text:
        text = ENTITY.sub(lambda entity: html.unescape(entity[0].replace("&amp;", "&")), text)
    return TAG.sub(" ", text).replace("{br}", " ")


def cut_stock_phrases(text: str) -> str:
    return STOCK_PHRASE.sub("", text) if STOCK_SIGN.search(text) else text


def open_topics(text: str) -> str:
    return TOPIC.sub(r"\1", text) if "#" in text or "＃" in text else text


def join_tokens(text: str) -> str:
    """Undo segmentation. Spaces that part whole phrases, or English words, are real and stay."""
    if " " not in text:
        return text
    pieces = text.split()
    by_character = len(pieces) == sum(map(len, pieces))
    if by_character and (not text.isascii() or len(set(pieces)) == 1):  # "6 6 6", but not "A B C"
        return "".join(pieces)
    lengths = [size for piece in pieces if (size := sum(map(len, HAN_RUN.findall(piece))))]
    return TOKEN_SPACE.sub("", text) if sum(lengths) <= 3 * len(lengths) else text


@cache
def converter() -> OpenCC:
    return OpenCC("t2s")


def simplify(text: str) -> str:
    simplified = str(converter().convert(text))
    if simplified == text or len(simplified) != len(text):
        return simplified
    # Few fonts have the Simplified forms of rare characters (頫), so those stay as they are.
    return "".join(
        old if new > "\uffff" else new for old, new in zip(text, simplified, strict=True)
    )


def gap(match: re.Match[str]) -> str:
    """Nothing, or a space where two English words or numbers would meet."""
    text, (start, end) = match.string, match.span()
    sides = text[start - 1 : start] + text[end : end + 1]
    return " " if len(sides) == 2 and sides.isascii() and sides.isalnum() else ""


def cutter(pattern: re.Pattern[str], *signs: str) -> Callable[[str], str]:
    """A rule that cuts the pattern out, and skips the search in a text with none of its signs."""

    def cut(text: str) -> str:
        for sign in signs:
            if sign in text:
                return pattern.sub(gap, text)
        return text

    return cut


RULES: dict[str, Callable[[str], str]] = {
    "invisible": partial(INVISIBLE.sub, ""),
    "html": decode_html,
    "traditional": simplify,
    "placeholders": cutter(PLACEHOLDER, "_", "<", "[", "{", "URL", "url"),
    "repost_chains": cutter(CHAIN, "/"),
    "links": cutter(LINK, ":", "：", ".", "alink", "网页链接"),
    "personal_data": cut_personal_data,
    "stock_phrases": cut_stock_phrases,
    "leftovers": cut_leftovers,
    "mentions": cutter(MENTION, "@", "＠"),
    "emoticons": cutter(EMOTICON, "[", "［", "{"),
    "topics": open_topics,
    "token_spaces": join_tokens,
}
NEWER_RULES = {"placeholders", "leftovers"}  # than stored format 1
CUTS = {"repost_chains", "links", "personal_data", "stock_phrases", "mentions", "emoticons"}
CUTS |= NEWER_RULES


def rewrite(text: str, off: Collection[str] = ()) -> tuple[str, frozenset[str]]:
    """The normalised text, and the names of the rules that changed it."""
    text = text.encode(errors="ignore").decode()  # half a surrogate pair is no character
    fired: set[str] = set()
    for _ in range(MAX_PASSES):
        before = text = " ".join(text.split())
        for name, rule in RULES.items():
            if name not in off and (changed := rule(text)) != text:
                fired.add(name)
                text = changed
        if not fired.isdisjoint(CUTS):
            text = STUMP.sub("", text)
        if text == before:
            return text, frozenset(fired)
    return "", frozenset(fired)  # nested this deep, it is markup and nothing else


def normalize(text: str, off: Collection[str] = ()) -> str:
    """Apply every rule but those named in `off`. Doing it twice changes nothing more."""
    return rewrite(text, off)[0]


def quotable(text: str) -> str:
    """The text without personal data and names, for a message or a report."""
    return normalize(text, RULES.keys() - {"personal_data", "mentions", "invisible", "html"})


# Signs that carry meaning: "3.5", "1+1", "C++", "C#".
NOT_CONTENT = re.compile(r"[\W_](?<!\d[.:+*/-](?=\d))(?<![a-z][+#])(?<![a-z]\+\+)")
STRETCHED = re.compile(r"(\D)\1\1+")


def normalize_query(text: str, off: Collection[str]) -> str:
    """A question that is all markup, such as an emoticon code, is taken as it stands."""
    return normalize(text, off) or text.strip()


def normalize_question(text: str, off: Collection[str] = ()) -> str:
    """A curated question, or a message to compare with one, in one spelling and with nothing cut.

    What is markup in a post can be the point of a question: `[会员]怎么开通`, `95588是你们吗`.
    """
    return normalize_query(text, {*off, *CUTS, "topics"})


@partial(remembering, texts=2**16, longest=200)  # cleaning asks for a shard's texts several times
def content(text: str) -> str:
    """The letters and digits of a text, in one case and width, with stretched runs shortened."""
    if not HAN_RUN.fullmatch(text):
        text = NOT_CONTENT.sub("", unicodedata.normalize("NFKC", text).casefold())
    return STRETCHED.sub(lambda run: run[0][:2], text)  # a template is slower


def fingerprint(text: str) -> str:
    """Equal for normalised texts that differ only in punctuation, spacing, case or stretching."""
    return content(text) or text
