"""How format version 1 reduced a text before hashing it. Frozen, since the hashes cannot be redone.

Only `forget`'s matching uses this. Cleaning's own rules are in `personal.py`, and may change.
"""

import re
import unicodedata

from .normalize import NEWER_RULES, normalize

FOLD = {
    **{wide: ord(chr(wide - 0xFEE0).lower()) for wide in range(0xFF01, 0xFF5F)},
    **{upper: upper + 32 for upper in range(ord("A"), ord("Z") + 1)},
    **str.maketrans("⓪①②③④⑤⑥⑦⑧⑨", "0123456789"),
    **str.maketrans("‐‑‒–—−\u3000\xa0\t\n", "------    "),
}

GAP = r"[ -]{0,3}"
DIGIT = rf"(?:{GAP}\d)"
START = r"(?<![\d$¥￥])(?<!\d\.)"
END = r"(?!\d|\.\d| ?[元块万亿%])"
LEAD_IN = r"(?:号码|号|账号|帐号|id)?[ ,]{0,2}(?:就?是|为)?[ :(]{0,3}"
PHONE_LABEL = r"(?:(?:联系)?(?:电话|手机)|联系方式|座机|热线|传真|致电|拨打|号码|(?<![a-z])tel)"
QQ_LABEL = r"(?:(?<![a-z])q ?q ?群?|(?<![a-z])q(?=[群号: ])群?|[加我]q|扣扣群?|企鹅|群号|加群|加我)"
WECHAT_LABEL = (
    r"(?:[微薇威徽v] ?信|微 ?x|[加+] ?[微薇v](?![a-z]p)|(?<![a-z])(?:wechat|weixin|[vw]x))"
)
DOCUMENT_LABEL = r"(?:身份证|银行卡|信用卡|护照|支付宝|卡号|账号|帐号|账户)"
PRODUCT = r"(?:iphone|android|windows|version|official)"
DATE = r"(?:19|20)\d\d-\d\d?-\d\d?(?!\d)"

NUMBERS = [
    rf"(?:\(?(?:\+|00)?86\)?{GAP})?1{GAP}[3-9]{DIGIT}{{9}}",  # mobile
    r"1[3-9]\d[./_]\d{4}[./_]\d{4}",
    rf"\(?0(?:10|2\d|[3-9]\d\d)\)?{GAP}\d{{3,4}}{GAP}\d{{4}}",  # landline
    r"[48]00(?:-?\d){7}|[48]00 \d{3,4} \d{3,4}",  # service line
    rf"\+[1-9]{DIGIT}{{9,13}}",  # abroad
    rf"[1-8]\d{{5}}{GAP}(?:19|20)\d\d{GAP}[01]\d{GAP}[0-3]\d{GAP}\d{{3}}[\dx]",  # identity card
    rf"[3-69]\d{{3}}(?:{GAP}\d{{4}}){{3}}(?:{GAP}\d{{1,3}})?|[1-9]\d{{14,18}}",  # bank card
    r"[1-9]\d{8,9}(?<!000)(?![a-z个人次年倍米分票])",  # a QQ number with no label
]
PERSONAL = re.compile(
    "|".join(
        [
            r"(?:(?:邮箱|e-?mail)[是: ]{0,3})?(?<![a-z\d])[a-z\d][a-z\d._+-]{0,63} ?"
            r"(?:@ ?[a-z\d-]{1,40}(?: ?\. ?[a-z\d-]{1,40}){0,3} ?\. ?[a-z]{2,10}"
            r"|(?:[@#]|\(at\)|\[at\]|艾特) ?[a-z\d]{2,20} ?[.。点] ?(?:com|cn|net))",
            rf"(?:{PHONE_LABEL}{LEAD_IN})?{START}(?:{'|'.join(NUMBERS)}){END}",
            rf"{PHONE_LABEL}{LEAD_IN}(?!{DATE})\d{DIGIT}{{6,15}}{END}",
            rf"{QQ_LABEL}{LEAD_IN}(?!{DATE})[1-9]{DIGIT}{{4,11}}{END}",
            rf"{WECHAT_LABEL}{LEAD_IN}(?!{PRODUCT}|{DATE})"
            rf"(?:[a-z][a-z\d_-]{{5,27}}|\d{DIGIT}{{5,11}}{END})",
            rf"{DOCUMENT_LABEL}{LEAD_IN}(?!{DATE})[a-z]{{0,2}}\d{DIGIT}{{7,21}}x?{END}",
            r"wxid_[a-z\d]{4,30}",
            r"[一幺][三四五六七八九][零〇一幺二三四五六七八九]{9}",
        ]
    )
)
HARMLESS = re.compile(
    r"(\d)\1+|2+3+|10+|123456789(?:0|10)?|987654321|(?:520|1314)+|\d\d?00(?:[ -]+\d\d?00){2,}"
)
NOT_CONTENT = re.compile(r"[\W_](?<!\d[.:+*/-](?=\d))(?<![a-z][+#])(?<![a-z]\+\+)")
LATER_RULES = ["personal_data", "stock_phrases", "mentions", "emoticons", "topics", "token_spaces"]


def letters(text: str) -> str:
    """The letters and digits, and the signs in "3-201" and "C++"."""
    return NOT_CONTENT.sub("", unicodedata.normalize("NFKC", text).casefold())


def cleaned(text: str) -> str:
    """The normalised text, less only the personal data that format 1 knew."""
    text = normalize(text, off=[*LATER_RULES, *NEWER_RULES])
    for match in reversed(list(PERSONAL.finditer(text.translate(FOLD)))):
        if not HARMLESS.fullmatch(match[0]):
            text = text[: match.start()] + text[match.end() :]
    return normalize(text, off=["personal_data", *NEWER_RULES])
