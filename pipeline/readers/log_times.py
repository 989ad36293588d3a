"""The times of messages, however the phone's locale writes them."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache

DAY = 86_400
AFTERNOON = r"[Pp]\.?\s?[Mm]\b\.?|下午|中午|晚上|傍晚|午後|오후"
MORNING = r"[Aa]\.?\s?[Mm]\b\.?|上午|早上|清晨|凌晨|半夜|午夜|午前|오전"
DATE = r"\d{1,4}[-/.年] ?\d{1,2}[-/.月] ?\d{1,4}[日.]?"
# Before the hour there may be a comma, a weekday or the half of the day.
TIME = rf"\D{{0,12}}\d{{1,2}}[:.]\d\d(?:[:.]\d\d)?(?:\s?(?:{AFTERNOON}|{MORNING}))?"
STAMP = rf"(?P<date>{DATE})(?P<time>{TIME})"
IN_A_CELL = re.compile(rf"({DATE}|.*?)(\D{{0,12}}\d{{1,2}}:\d\d(?::\d\d)?\s?[^\d+-]*|$)")
COMPACT = re.compile(r"(20\d\d)" + r"(\d\d)" * 5)


class Clock:
    """Turns a log's dates and times into seconds. Only their differences mean anything."""

    def __init__(self) -> None:
        self.date, self.midnight = "", 0

    def seconds(self, day: str, time: str) -> int:
        if day != self.date:
            self.midnight += DAY * days_between(self.date, day)
            self.date = day
        minute, second = (time[:-3], time[-2:]) if time[-6:-5] == ":" else (time, "0")
        if second.isdecimal():  # a minute is worked out once for all of its messages
            return self.midnight + seconds_of_day(minute) + int(second)
        return self.midnight + seconds_of_day(time)

    def of_cell(self, cell: str) -> float | None:
        """A table's time: a date, a time or both, or a number such as Unix time."""
        if not (cell := cell.strip()[:60]):
            return None
        if compact := COMPACT.fullmatch(cell):
            return self.seconds("-".join(compact.groups()[:3]), ":".join(compact.groups()[3:]))
        if cell.replace(".", "", 1).isdecimal():
            seconds = float(cell)
            if 30_000 < seconds < 70_000 and "." in cell:  # days, as a spreadsheet counts them
                return round(seconds * DAY)
            while seconds > 1e11:
                seconds /= 1000
            return seconds
        found = IN_A_CELL.match(cell)
        return self.seconds(found[1], found[2]) if found else None


@lru_cache(4096)
def seconds_of_day(time: str) -> int:
    hour, minute, second, *_ = *map(int, re.findall(r"\d+", time)), 0, 0, 0
    if re.search(AFTERNOON, time):
        # 晚上12:10 is after midnight, and 中午11:50 before noon.
        unmoved = ("晚上" in time and hour == 12) or ("中午" in time and hour == 11)
        hour = hour % 12 + (0 if unmoved else 12)
    elif re.search(MORNING, time):
        hour %= 12
    return 3600 * hour + 60 * minute + second


def days_between(earlier: str, later: str) -> int:
    """The days from one date to another, in the order of day and month that makes them nearest.

    1/2/25 and 2/2/25 may be a day or a month apart. That matters only to messages on either side
    of midnight. Dates that cannot be read are far apart.
    """
    first, second = readings(earlier), readings(later)
    return min(
        (second[order] - first[order] for order in first.keys() & second), key=abs, default=9
    )


@lru_cache(64)
def readings(text: str) -> dict[str, int]:
    """The number of the day, for each order of year, month and day that gives a real date."""
    numbers, days = re.findall(r"\d+", text), {}
    for order in ("ymd", "dmy", "mdy"):
        with suppress(ValueError, OverflowError):
            part = dict(zip(order, map(int, numbers), strict=True))
            year = part["y"] + (2000 if part["y"] < 100 else 0)
            days[order] = date(year, part["m"], part["d"]).toordinal()
    return days
