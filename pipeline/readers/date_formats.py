"""The date and time codes of Excel's number formats, and its Chinese numerals."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

DATE_TOKEN = re.compile(r"上午/下午|am/pm|a/p|\[(?:h+|m+|s+)\]|y+|m+|d+|h+|s+|aaaa?", re.IGNORECASE)
LAST_DAY = 2_957_003  # beyond it lies the year 10000
SECONDS = {"h": 3600, "m": 60, "s": 1}
HALVES = {"上午/下午": ("上午", "下午"), "am/pm": ("AM", "PM"), "a/p": ("A", "P")}
NUMERALS = {
    "[dbnum1]": ("〇一二三四五六七八九", "十百千"),
    "[dbnum2]": ("零壹贰叁肆伍陆柒捌玖", "拾佰仟"),
}


def format_date(days: float, tokens: Sequence[str], marks: str, from_1904: bool) -> list[str]:
    """The tokens with their codes filled in, or none if the number is no date.

    `marks` are the format's brackets in lower case, which name its language and numerals.
    """
    if not 0 <= days <= LAST_DAY:
        return []
    places = tokens.count("0")  # of a second
    seconds, fraction = divmod(round(days * 86400 * 10**places), 10**places)
    # Excel counts a 29 February 1900.
    start = date(1904, 1, 1) if from_1904 else date(1899, 12, 30 if days >= 60 else 31)
    day, hour = start + timedelta(seconds=seconds), seconds // 3600 % 24
    codes = {at: token.lower() for at, token in enumerate(tokens) if DATE_TOKEN.fullmatch(token)}
    kinds = [code.strip("[")[0] for code in codes.values()]
    clock = {"h": (hour - 1) % 12 + 1 if HALVES.keys() & codes.values() else hour}
    clock |= {"m": seconds // 60 % 60, "s": seconds % 60}
    digits = iter(f"{fraction:0{places}}")
    shown = [next(digits) if token == "0" else token for token in tokens]
    for number, (at, code) in enumerate(codes.items()):
        # `m` is minutes after hours or before seconds, and otherwise the month.
        timed = kinds[:number][-1:] == ["h"] or kinds[number + 1 :][:1] == ["s"]
        if code in HALVES:
            shown[at] = HALVES[code][hour >= 12]
        elif code.startswith("["):
            shown[at] = f"{seconds // SECONDS[code[1]]:0{len(code) - 2}}"
        elif code[0] in "hs" or (code in ("m", "mm") and timed):
            shown[at] = in_numerals(f"{clock[code[0]]:0{min(len(code), 2)}}", marks, short=True)
        else:
            shown[at] = calendar_field(day, code, marks)
    return shown


def calendar_field(day: date, code: str, marks: str) -> str:
    weekday, chinese = "一二三四五六日"[day.weekday()], bool(re.search(r"804\]|zh-", marks))
    if code[0] == "y":
        year = str(day.year)[-2 if len(code) < 3 else 0 :]
        return "".join(in_numerals(digit, marks) for digit in year)
    if code[0] == "a":
        return f"星期{weekday}" if code == "aaaa" else weekday
    if len(code) < 3:
        number = day.month if code[0] == "m" else day.day
        return in_numerals(f"{number:0{len(code)}}", marks, short=True)
    if code[0] == "d" and chinese:
        return f"周{weekday}" if code == "ddd" else f"星期{weekday}"
    if chinese:
        return f"{in_numerals(str(day.month), '[dbnum1]', short=True)}月"
    name = day.strftime("%B" if code[0] == "m" else "%A")
    return name[:3] if len(code) == 3 else name


def in_numerals(number: str, marks: str, short: bool = False) -> str:
    """The number in the numerals that `marks` ask for, if any. In `short`, 12 is 十二."""
    for mark, (digits, units) in NUMERALS.items():
        if mark in marks:
            whole, point, decimals = number.partition(".")
            spelt = spell(int(whole), units)
            spelt = spelt[1:] if short and spelt.startswith("1十") else spelt
            return (spelt + point + decimals).translate(str.maketrans("0123456789", digits))
    return number


def spell(number: int, units: str) -> str:
    """1205 as 1千2百05."""
    for size, unit in zip((10**8, 10**4, 1000, 100, 10), "亿万" + units[::-1], strict=True):
        if number >= size:
            high, low = divmod(number, size)
            rest = "0" * (low < size // 10) + spell(low, units) if low else ""
            return spell(high, units) + unit + rest
    return str(number)
