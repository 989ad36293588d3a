"""The text that Excel shows for a value under a number format, on a system set to Chinese."""

import operator
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from .date_formats import DATE_TOKEN, format_date, in_numerals

Section = Sequence[str]  # the tokens of the format for positive numbers, negative ones, 0 or text

# A workbook names these by number alone: ECMA-376 part 1, 18.8.30, for zh-CN.
BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"},
    **dict.fromkeys([5, 6], "¥#,##0;¥-#,##0"),
    **dict.fromkeys([7, 8], "¥#,##0.00;¥-#,##0.00"),
    **{12: "# ?/?", 13: "# ??/??", 14: "yyyy/m/d", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy"},
    **{18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy/m/d h:mm"},
    **dict.fromkeys([27, 36, 50, 52, 57], "yyyy年m月"),
    **dict.fromkeys([28, 29, 51, 53, 54, 58], "m月d日"),
    **{30: "m-d-yy", 31: "yyyy年m月d日", 32: "h时mm分", 33: "h时mm分ss秒"},
    **dict.fromkeys([34, 55], "上午/下午h时mm分"),
    **dict.fromkeys([35, 56], "上午/下午h时mm分ss秒"),
    **dict.fromkeys([37, 38], "#,##0;-#,##0"),
    **dict.fromkeys([39, 40], "#,##0.00;-#,##0.00"),
    **{41: "#,##0;-#,##0;-", 42: "¥#,##0;¥-#,##0;¥-", 43: "#,##0.00;-#,##0.00;-"},
    **{44: "¥#,##0.00;¥-#,##0.00;¥-", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0"},
}
# These stand for the system's long date and time, whatever follows them.
SYSTEM = {
    "f800": BUILT_IN[31],
    "x-sysdate": BUILT_IN[31],
    "f400": "h:mm:ss",
    "x-systime": "h:mm:ss",
}
TOKEN = re.compile(rf'"[^"]*"|[\\_*].|\[[^\]]*\]|general|e[+-]|{DATE_TOKEN.pattern}|.', re.I | re.S)
CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) ?(-?\d+\.?\d*)\]")
COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARE |= {"=": operator.eq, "<>": operator.ne}
PLACEHOLDERS = {"0": "0", "#": "", "?": ""}  # and what each shows where there is no digit
ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)


@lru_cache(256)
def sections(code: str) -> list[Section]:
    if system := re.match(r"\[\$-([\w-]+)\]", code):
        code = SYSTEM.get(system[1].lower(), code)
    found: list[list[str]] = [[]]
    for token in TOKEN.findall(code[:255]):  # Excel's own limit
        if token == ";":
            found.append([])
        else:
            found[-1].append(token)
    return list(found)


def format_text(text: str, code: str) -> str:
    section = sections(code)[-1]
    return "".join(text if t == "@" else literal(t) for t in section) if "@" in section else text


def format_number(value: float, code: str, from_1904: bool = False) -> str:
    """A date is a number too: the days since 1900 or, in old Mac workbooks, since 1904."""
    section, signed = section_for(value, [each for each in sections(code)[:3] if "@" not in each])
    marks = "".join(token.lower() for token in section if token.startswith("["))
    if any(map(DATE_TOKEN.fullmatch, section)):
        shown = format_date(value, section, marks, from_1904)
        return "".join(map(literal, shown)) if shown else general(value)
    if PLACEHOLDERS.keys() & section:
        text = "".join(map(literal, with_digits(Decimal(general(abs(value))), list(section))))
        signed = signed and any(digit in text for digit in "123456789")
    else:
        plain = in_numerals(general(abs(value)), marks)
        text = "".join(plain if token.lower() == "general" else literal(token) for token in section)
    return "-" * (signed and value < 0) + text.strip()


def general(value: float) -> str:
    """All 15 digits. In a narrow column Excel shows fewer, or an exponent."""
    return f"{Decimal(f'{value:.15g}'):f}"


def section_for(value: float, choices: Sequence[Section]) -> tuple[Section, bool]:
    """The section that applies, and whether a minus sign must be put before it."""
    usual = {2: [(">=", "0")], 3: [(">", "0"), ("<", "0")]}.get(len(choices), [])
    given = [CONDITION.search("".join(section)) for section in choices]
    for at, (section, own) in enumerate(zip(choices, given, strict=True)):
        sign, bound = own.groups() if own else usual[at] if at < len(usual) else ("<>", "nan")
        if COMPARE[sign](value, float(bound)):
            negatives_only = (sign in ("<", "<=") and float(bound) <= 0) or (at and not any(given))
            return section, not negatives_only
    return ["General"], True


def literal(token: str) -> str:
    """What a token shows by itself. Colours and padding show nothing, `[$¥-804]` its sign."""
    if token.startswith("["):
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    if token.startswith(('"', "\\")):
        return token[1:-1] if token[0] == '"' else token[1:]
    return "" if token.startswith(("_", "*")) else token


def with_digits(number: Decimal, tokens: list[str]) -> list[str]:
    """The tokens, with digits in the place of `0`, `#` and `?`."""
    number *= 100 ** tokens.count("%")
    if fraction := re.search(r"([0#]+ )?[?#0]+/(\?+|#+|[1-9]\d*)", "".join(t[-1] for t in tokens)):
        return [
            *tokens[: fraction.start()],
            as_fraction(number, fraction),
            *tokens[fraction.end() :],
        ]
    for at, token in enumerate(tokens):
        if token.lower() in ("e+", "e-"):
            power = number.adjusted() if number else 0
            sign = "-" if power < 0 else token[1].strip("-")
            exponent = fill_whole(str(abs(power)), tokens[at + 1 :])
            return [*with_digits(number.scaleb(-power), tokens[:at]), token[0] + sign, *exponent]
    last = max((at for at, token in enumerate(tokens) if token in PLACEHOLDERS), default=0)
    while tokens[last + 1 : last + 2] == [","]:  # each comma after the digits divides by 1,000
        number, tokens = number / 1000, tokens[: last + 1] + tokens[last + 2 :]
    point = tokens.index(".") if "." in tokens else len(tokens)
    places = sum(token in PLACEHOLDERS for token in tokens[point:])
    rounded = ROUNDING.quantize(number, Decimal(1).scaleb(-places))
    whole, _, decimals = f"{rounded:f}".partition(".")
    digits = iter(decimals.rstrip("0"))
    return [
        *fill_whole(whole.lstrip("0"), tokens[:point]),
        *(next(digits, PLACEHOLDERS[t]) if t in PLACEHOLDERS else t for t in tokens[point:]),
    ]


def fill_whole(digits: str, tokens: list[str]) -> list[str]:
    """Fill the places from the right. The first takes all the digits that are left over."""
    places = [at for at, token in enumerate(tokens) if token in PLACEHOLDERS]
    if not places:
        return [*tokens, digits]
    first, last = places[0], places[-1]
    if "," in tokens[first:last]:
        padded = digits.zfill(tokens.count("0"))
        return [*tokens[:first], re.sub(r"\B(?=(?:\d{3})+$)", ",", padded), *tokens[last + 1 :]]
    filled = tokens.copy()
    for at in reversed(places):
        digits, own = ("", digits) if at == first else (digits[:-1], digits[-1:])
        filled[at] = own or PLACEHOLDERS[tokens[at]]
    return filled


def as_fraction(number: Decimal, layout: re.Match[str]) -> str:
    whole, below = int(number) if layout[1] else 0, layout[2]
    rest = Fraction(number - whole)
    if not below.isdecimal():
        below = str(rest.limit_denominator(10 ** len(below) - 1).denominator)
    above = round(rest * int(below))
    if layout[1] and above in (0, int(below)):
        return str(whole + bool(above))
    return f"{whole or ''} {above}/{below}".lstrip()
