"""Find street addresses that go down to a door number. A town or a street alone is none."""

import re
from collections.abc import Iterator

NUMERAL = "[零〇一二三四五六七八九十百]"
NUMBER = rf"(?:[a-z]?\d{{1,5}}(?:[-之]\d{{1,4}}){{0,2}}[a-z]?|{NUMERAL}{{1,6}})"
# Words that end as a street's name does: 走路5号 and 这里3号 name no door.
STREET = (
    r"(?:(?<![走跑线铁思套网电迷问赶顺带绕一半出活退条\d])(?<!高速公)路|(?<![逛上出满条])街|大道|巷|胡同"
    r"|(?<![回农全进])村|(?<=\d)弄"
    r"|[道里](?:(?<=[东西南北].)|(?<=[市区县镇住]...)|(?<=[市区县镇住]....))(?<![知这那].))"
    rf"(?:[东西南北中]?(?:{NUMERAL}|\d)?段)?"
)
ESTATE = r"(?:小区|花园|家园|公寓|大厦|新村|社区|广场|别墅|宿舍|名都|[苑园庭府湾城])"
# Not line 3, exit 3, size 3 or the evening of the 3rd.
DOOR = r"[号號](?!线|出?口|[早晚]上|[上中下]午|凌晨|选手|球|电池|码)院?"
BUILDING = rf"(?:(?:{NUMBER}|[a-z]) ?(?:[号號#] ?[楼樓]|[栋棟幢座]))"
UNIT = rf"(?:{NUMBER} ?(?:单元|單元|门|梯))"
FLOOR = rf"(?:{NUMBER} ?[楼樓层])"
NO_UNIT = r"(?![\d元块年人万个米平分路%]|[.:]\d)"
ROOM = rf"(?:[a-z]?\d{{3,4}}{NO_UNIT} ?(?:[室房户]|号房?)?|\d\d?[a-z]?室(?!.?[厅内外]))"
FLAT = rf"(?:\d{{1,3}}[-#](?:\d\d?-)?\d{{3,4}}(?<!00){NO_UNIT}室?)"  # 3-201, 12-3-501
PART = r"[ ,-]?"

# What follows the name of the place, which is found afterwards by looking back.
DOORWAY = re.compile(
    rf"(?P<place>{STREET} ?(?:\d{{1,2}}[组社队]|{NUMERAL}{{1,2}}[组社队])?[甲乙丙]?"
    rf"(?:{NUMBER} ?[弄巷] ?){{0,2}}(?:{NUMBER} ?{DOOR}|{FLAT})"
    rf"|(?:{STREET}|{ESTATE})(?:{NUMBER}[期区])? ?"
    rf"(?:{FLAT}|(?={BUILDING}?{PART}{FLOOR}?{PART}\d{{3,4}}室|{BUILDING}{PART}(?:{UNIT}|{ROOM}))))"
    rf"|(?<![a-z\d第])(?<!{NUMERAL})(?=(?:{BUILDING}{PART}{UNIT}?|{UNIT}(?<=元)){PART}{FLOOR}?{PART}"
    rf"{ROOM}|{BUILDING}{PART}{UNIT}|{FLOOR}{PART}\d{{3,4}}室)"
)
INSIDE = re.compile(
    rf"(?:[\u4e00-\u9fff]{{1,6}}{ESTATE}(?={BUILDING}|{FLAT}|{ROOM}))?"
    rf"(?:{PART}(?:{BUILDING}|{UNIT}|{FLOOR}|{FLAT})){{0,4}}(?:(?:-| (?=\d+室))?{ROOM})?"
)
# A name is a few characters, none of them a word that leads up to it: 我住在, 寄到.
NAME = r"(?:(?![我你他她们的了是在住到去于往从给寄址找就这那有个把被叫])[\u4e00-\u9fff])"
PLACE = re.compile(rf"(?:{NAME}{{2,7}}(?:[省市区县镇乡村路街]|街道)){{0,5}}{NAME}{{1,5}}$")
PLACE_CHARS = 40
ENGLISH_STREET = re.compile(r" (?:road|street|avenue|lane|boulevard|rd|st|ave)(?![a-z])")
IN_ENGLISH = re.compile(
    r"(?<![a-z\d])(?:(?:room|apt|flat)\.? ?\d{1,4},? )?(?:no\. ?)?\d{1,5}[a-z]?,?"
    rf"(?: (?!(?:the|an|on|in|of|to|at|for|km) )[a-z]{{2,15}}){{1,3}}{ENGLISH_STREET.pattern}"
)
# Far cheaper than the search itself, and true of every text that the search can match.
WORTH_A_LOOK = re.compile(
    rf"(?:[\da-z]|{NUMERAL}) ?(?:[号號栋棟幢座室]|单元|單元)|\d[-#](?:\d{{3}}|[楼樓])"
)


def address_spans(folded: str) -> Iterator[tuple[int, int]]:
    """Where the addresses are, in a text with lower-case letters and ASCII digits and signs."""
    for match in DOORWAY.finditer(folded) if WORTH_A_LOOK.search(folded) else ():
        start, end = match.span()
        if match["place"]:
            name = PLACE.search(folded, max(0, start - PLACE_CHARS), start)
            start = name.start() if name else start
        inside = INSIDE.match(folded, end)
        yield start, inside.end() if inside else end
    if ENGLISH_STREET.search(folded):
        yield from (match.span() for match in IN_ENGLISH.finditer(folded))
