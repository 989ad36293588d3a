"""Find contact details and identity numbers, however they are spaced or typed.

The patterns read a folded text: lower case, ASCII digits and signs. Folding puts one character for
one, so a span of the folded text is a span of the original.
"""

import re
import unicodedata
from collections.abc import Iterator

from .addresses import address_spans

Span = tuple[int, int]

FOLD = {
    **{wide: ord(chr(wide - 0xFEE0).lower()) for wide in range(0xFF01, 0xFF5F)},
    **{upper: upper + 32 for upper in range(ord("A"), ord("Z") + 1)},
    **str.maketrans("‐‑‒–—−\u3000\xa0\t\n", "------    "),
    **{  # ①, ❶, ⑴, ¹, 𝟏 and their like
        code: ord("0") + digit
        for code in (0xB2, 0xB3, 0xB9, *range(0x2070, 0x2793), *range(0x1D7CE, 0x1D800))
        if (digit := unicodedata.digit(chr(code), -1)) >= 0
    },
}
NUMERALS = "零〇一幺二三四五六七八九壹贰叁肆伍陆柒捌玖"
AS_DIGITS = str.maketrans(NUMERALS, "001123456789123456789")

GAP = r"[ \ufe0f\u20e3-]{0,3}"  # with the two marks that turn a digit into an emoji
SIGN = r"(?:[\W_]{1,3}|杠)"  # counts as a gap only between a number's usual groups
DIGIT = rf"(?:{GAP}\d)"
# A number may follow the "1." of a list, but not a currency sign or another decimal point.
LIST_ITEM = r"(?<=[1-9]\.)(?<!\d{3}\.)(?=1(?!4[0-4])[3-9](?:[ -]?\d){9}(?!\d)|[04]\d{2,3}-)"
START = rf"(?<![\d$¥￥])(?:(?<!\d\.)|{LIST_ITEM})"
END = r"(?!\d|\.\d| ?[元块万亿%])"
# After a whole number of a known shape, 万 and 元 are more often a surname than a unit.
MONEY = r"[元块](?![旦宵月总哥姐]|先生|女士|小姐|师傅|老[师板]|经理)| [元块](?!\w)|(?<=000) ?[万亿]"
SHAPE_END = rf"(?!\d|\.\d\d?(?![\d.])|%|{MONEY})"

PHONE_LABEL = (
    r"(?:(?:联系)?(?:电话|手机)|联系方式|座机|热线|传真|致电|拨打|号码|(?<![a-z])(?:tel|phone))"
)
QQ_LABEL = (
    r"(?:(?<![a-z])q ?q ?群?|(?<![a-z])q(?=[群号: ])群?|[加我+]q|扣扣群?|企鹅|🐧|群号|加群|加我)"
)
WECHAT_LABEL = (
    r"(?:[微薇威徽维围v] ?[信❤♥]|微 ?x|[加+➕] ?我? ?[微薇v](?![a-z]p)"
    r"|(?<![a-z])(?:wechat|weixin|[vw] ?x))"
)
# Everyday words too, and so a label only before a handle that has a digit or an underscore.
WEAK_LABEL = (
    r"(?:(?<![a-z\d大])[vw](?![a-z\d_-])|[微薇](?=:)|卫星|旺旺|钉钉|陌陌|支付宝|加我"
    r"|(?<![a-z])(?:line|skype|telegram|tg|whatsapp|ins)(?![a-z])|(?:抖音|快手|小红书)(?=号|id))"
)
DOCUMENT_LABEL = r"(?:身份证|银行卡|信用卡|护照|支付宝|卡号|账号|帐号|账户)"
LEAD_IN = (
    r"(?:号码?|[账帐]号|id|名字?|昵称|就?是|为|叫做?|请?加我?|搜索?|[改换]成了?|联系我?|一下"
    r"|[^\w。!?$¥￥]){0,6}"
)
OWNER = r"(?:[我他她俺]们?|本人)家?的?新?"
LEAD_OUT = rf"[ ,]{{0,2}}(?:[这就也]{{0,2}}是(?:{OWNER})?|加?{OWNER}|加|\()"
PRODUCT = r"(?:iphone|ipad|android|windows|version|official|galaxy|nokia|lumia|win\d|ios\d)"
DATE = r"(?:19|20)\d\d(?:-\d\d?-\d\d?|-(?:19|20)\d\d)(?!\d)"
HANDLE = rf"(?!{PRODUCT})[a-z][a-z\d_-]{{5,27}}"
SURE_HANDLE = rf"(?=[a-z-]{{1,27}}[\d_]){HANDLE}"

MOBILE_BY_DIGIT = rf"1(?P<sign>{SIGN})[3-9](?:(?P=sign)\d){{9}}"
LANDLINE = rf"\(?0(?:10|2\d|[3-9]\d\d)(?:\)?{GAP}|[.·/_~])\d{{3,4}}(?:{GAP}|[.·])\d{{4}}"
NUMBERS = [
    rf"(?:\(?(?:\+|00)?86\)?{GAP})?1{GAP}[3-9]{DIGIT}{{9}}",  # mobile
    rf"1[3-9]\d(?:{SIGN}\d{{4}}{SIGN}|(?!\.){SIGN}\d{{4}}|\d{{4}}(?!\.){SIGN})\d{{4}}",
    MOBILE_BY_DIGIT,
    LANDLINE,
    r"[48]00(?:-?\d){7}|[48]00[ .·]\d{3,4}[ .·]\d{3,4}",  # service line
    rf"(?:\+|00(?=8[58]))[1-9]{DIGIT}{{9,13}}",  # abroad
    rf"09\d\d{SIGN}?\d{{3}}{SIGN}?\d{{3}}|\(?0[2-8][)-] ?\d{{3,4}}[ -]?\d{{4}}",  # Taiwan
    r"\(?85[23][) -]{1,2}[2-9]\d{3}[ -]?\d{4}",  # Hong Kong and Macao
    r"(?:\([2-9]\d\d\) ?|[2-9]\d\d-)[2-9]\d\d-\d{4}",  # North America
    rf"[1-8]\d{{5}}{SIGN}?(?:19|20)\d\d{SIGN}?[01]\d{SIGN}?[0-3]\d{SIGN}?\d{{3}}[\dx]",  # identity
    r"(?<![a-z])[a-z](?:[12]\d{8}|\d{6}\([\da]\))",  # identity, in Taiwan and Hong Kong
    rf"[3-69]\d{{3}}(?:{GAP}\d{{4}}){{3}}(?:{GAP}\d{{1,3}})?|[1-9]\d{{14,18}}",  # bank card
    rf"(?:62\d\d|4\d{{3}}|5[1-5]\d\d)(?:{SIGN}\d{{4}}){{3}}(?:{SIGN}\d{{3}})?",
    rf"[1-9]\d{{8,9}}(?<!000)(?![a-z个人次年倍米分票]){END}",  # a QQ number with no label
]
LABELLED = (
    rf"{PHONE_LABEL}{LEAD_IN}(?!{DATE})\d{DIGIT}{{6,15}}{END}"
    rf"|{QQ_LABEL}{LEAD_IN}(?!{DATE})[1-9]{DIGIT}{{4,11}}{END}"
    rf"|{WECHAT_LABEL}{LEAD_IN}(?!{DATE})(?:{HANDLE}|\d{DIGIT}{{5,11}}{END})"
    rf"|{DOCUMENT_LABEL}{LEAD_IN}(?!{DATE})[a-z]{{0,2}}\d{DIGIT}{{7,21}}x?{END}"
)
PERSONAL = re.compile(
    "|".join(
        [
            r"(?:(?:邮箱|e-?mail)[是: ]{0,3})?(?<![a-z\d])[a-z\d][a-z\d._+-]{0,63} ?"
            r"(?:@ ?[a-z\d-]{1,40}(?: ?\. ?[a-z\d-]{1,40}){0,3} ?\. ?[a-z]{2,10}"
            r"|(?:[@#]|\(at\)|\[at\]|at |艾特) ?[a-z\d]{2,20} ?(?:[.。点]|dot) ?(?:com|cn|net))",
            rf"(?:{PHONE_LABEL}{LEAD_IN})?(?=[\d(+]|[a-z]\d){START}(?:{'|'.join(NUMBERS)})"
            rf"{SHAPE_END}(?:\ufe0f?\u20e3)?",
            LABELLED,
            rf"{WEAK_LABEL}{LEAD_IN}(?:{SURE_HANDLE}|(?<=[:号])[1-9]\d{{5,11}}{END})",
            # The label comes second: 12345678是我QQ.
            rf"(?<![a-z\d.])(?:(?!{DATE})[1-9]{DIGIT}{{4,11}}(?<!000)|{SURE_HANDLE}|{HANDLE}(?=是我))"
            rf"{LEAD_OUT}(?:{QQ_LABEL}|{WECHAT_LABEL}|{PHONE_LABEL}(?<![a-z]是我的手机)|[qv](?![a-z]))"
            r"(?:号码?)?\)?",
            r"wxid_[a-z\d]{4,30}",
        ]
    )
)
# A numeral beside a number may be a word (一起), so these do not ask where the digits end.
SPELT = re.compile(
    rf"1[3-9]\d{SIGN}?\d{{4}}{SIGN}?\d{{4}}|{MOBILE_BY_DIGIT}|{LANDLINE}|{LABELLED}"
    r"|[1-8]\d{5}(?:19|20)\d{9}[\dx]|62\d{14,17}"
)
NUMERAL_RUN = re.compile(rf"[\d{NUMERALS}](?:{SIGN}?[\d{NUMERALS}]){{5,}}")
# Two cheap tests, each true of every text that the search after it can match. The first reads the
# text as written, and stands before the search for addresses too.
SYMBOLS = rf"\dA-Za-zＡ-Ｚａ-ｚ²³¹\u2070-\u2089\u2460-\u24ff\u2776-\u2793{NUMERALS}十百"
WORTH_FOLDING = re.compile(
    rf"[{SYMBOLS}](?:(?:{SIGN}?[{SYMBOLS}]){{3}}|\W{{0,2}}[号號栋棟幢座室单單楼樓])"
    r"|[点。] ?[cnCNｃｎ]"
)
WORTH_A_LOOK = re.compile(
    rf"\d(?:{SIGN}?\d){{4}}|[a-z][a-z\d_-]{{5}}|(?:[@#.。点]|dot) ?[a-z]{{2}}"
)
FOUR_SYMBOLS = re.compile(rf"(?:[^{SYMBOLS}]*+[{SYMBOLS}]){{4}}")
# Laughter, cheering, counting and lists of prices, which only look like such numbers.
HARMLESS = re.compile(
    r"(\d)\1+|2+3+|10+|123456789(?:0|10)?|987654321|(?:520|1314)+|\d\d?00(?:[ -]+\d\d?00){2,}"
    r"|\d{3,4}(?:[,、/~] ?(?!8888|9999)[1-9]\d(?:[0589]0|[89][89])){2,}"
)


def may_hold_personal_data(text: str) -> bool:
    """False only if none would be found even once markup, which can part a number, is cut."""
    return bool(FOUR_SYMBOLS.match(text) or WORTH_FOLDING.search(text))


def cut_personal_data(text: str) -> str:
    """The text without its contact details, identity and card numbers and street addresses."""
    if not WORTH_FOLDING.search(text):
        return text
    folded = text.translate(FOLD)
    pieces, done = [], 0
    for start, end in sorted([*number_spans(folded), *address_spans(folded)]):
        pieces.append(text[done:start])
        done = max(done, end)
    return "".join(pieces) + text[done:]


def number_spans(folded: str) -> Iterator[Span]:
    """Where the numbers, handles and e-mail addresses are, each with its label."""
    found = list(PERSONAL.finditer(folded)) if WORTH_A_LOOK.search(folded) else []
    if (in_digits := NUMERAL_RUN.sub(as_digits, folded)) != folded:
        found += (m for m in SPELT.finditer(in_digits) if m[0] != folded[m.start() : m.end()])
    return (match.span() for match in found if not HARMLESS.fullmatch(match[0]))


def as_digits(run: re.Match[str]) -> str:
    """A run of digits and Chinese numerals, in digits alone. An 一 at its edge is often a word."""
    return run[0] if set(NUMERALS).isdisjoint(run[0].strip("一")) else run[0].translate(AS_DIGITS)
