"""Finding a header whose names are in no list, such as 顾客常问 and 店员话术.

A wrong guess loses a pair, so it takes words that name a column, or a row unlike all below it.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .columns import plain
from .document import most
from .questions import mostly_ask

# For each side: the words that surely name it, then those that may.
ASKER = (
    r"(?:[问問]|[问問][题題法句]|咨询|諮詢|想知道|想了解|[疑困]惑|诉求|关键[词字]"
    r"|触发[词语]|questions?|asks?|asked|query"
    r"|queries|inquiry|keywords?|faqs?)(?:的|内容|什么)?$"
    r"|^(?:顾客|顧客|客户|客戶|客人|用户|买家|访客|customer|user|client|guest)"
    r"(?:说|說|说的话|的话|原话|消息|留言|says|_?message)?$",
    r"(?:标题|主题|场景|项目|事项|现象|事由|需求|异议|知识点)$|^(?:index|title|topic|subject|issue|problem|input)$",
)
ANSWERER = (
    r"(?:答|答案|[回答][复覆应應]|话术|話術|口径|回话|说[辞词]|应对|对策|怎么[说回]|解释"
    r"|(?:解决|处理)(?:方案|办法|方法|方式)"
    r"|answers?|reply|replies|responses?|solutions?)(?:的|内容|模板)?$"
    r"|^(?:店员|店員|店家|店主|客服|商家|卖家|我们|agent|staff|shop|we)(?:说|說|says?)?$",
    r"(?:内容|內容|正文|说明|说法|文案|详情|建议)$|^(?:content|body|description|details|text)$",
)
# People who ask or answer. A name that begins with one may be a header, or 会员积分 a question.
ROLE = re.compile("顾客|客户|客人|用户|买家|学员|家长|患者|游客|店员|店家|客服|商家|掌柜|老师|医生")
# What a sentence has and a column's name has not.
SPEECH = re.compile(
    r"[\d，。！？,.!?~…]|[不没这那你您请有个]|我(?!们)|[吗呢吧啊呀哦了啦哈好安见谢一二三四五]$"
)
BOOKKEEPING = re.compile(
    r"(?:时间|日期|分类|类别|类型|编号|序号|标签|状态|备注|id|time|date|type|label|category|tags?)$"
)
SEARCHED_ROWS = 3  # of those with several cells; a title may have two


class Guess(NamedTuple):
    row: int
    context: int
    response: int


def guess_header(rows: Sequence[Sequence[str]]) -> Guess | None:
    """The row that names the columns, and the two that hold the pair."""
    wide = [at for at, row in enumerate(rows) if sum(bool(cell.strip()) for cell in row) > 1]
    for at in wide[:SEARCHED_ROWS]:
        below = [rows[later] for later in wide if later > at]
        names = {column: plain(cell) for column, cell in enumerate(rows[at]) if cell.strip()}
        labels = {column: name for column, name in names.items() if is_label(name)}
        if sides := named_sides(labels):
            contexts = cells_of(below, sides[0])
            simple = at == wide[0] and len(names) == 2
            sure = re.search(ASKER[0], labels[sides[0]]) and at == wide[0]
            if not most(map(str.isdecimal, contexts)) and (simple or sure or mostly_ask(contexts)):
                return Guess(at, *sides)
        elif at == wide[0] and len(labels) == len(names) == 2 and stands_out(labels, below):
            return Guess(at, *labels)
        if mostly_ask(rows[at], 0):
            break  # the pairs have begun
    return None


def is_label(name: str) -> bool:
    short = 0 < len(name) <= (24 if name.isascii() else 10)
    return short and not SPEECH.search(name) and not BOOKKEEPING.search(name)


def named_sides(labels: dict[int, str]) -> tuple[int, int] | None:
    response = only_match(labels, ANSWERER)
    context = only_match({at: name for at, name in labels.items() if at != response}, ASKER)
    return None if context is None or response is None else (context, response)


def only_match(labels: dict[int, str], tiers: Sequence[str]) -> int | None:
    for pattern in tiers:
        if found := [at for at, name in labels.items() if re.search(pattern, name)]:
            return found[0] if len(found) == 1 else None
    return None


def stands_out(labels: dict[int, str], below: Sequence[Sequence[str]]) -> bool:
    """Whether two bare words, one of which names its side, head rows of whole sentences."""
    (context, left), (response, right) = labels.items()
    named = re.search("|".join(ASKER), left) or re.search("|".join(ANSWERER), right)
    return (
        len(below) > 1
        and bool(named or (ROLE.match(left) and ROLE.match(right)))
        and not mostly_ask([left])
        and most((cell.endswith(("?", "？")) for cell in cells_of(below, context)), 0.7)
        and most((cell.endswith(tuple("。！.!")) for cell in cells_of(below, response)), 0.7)
    )


def cells_of(rows: Sequence[Sequence[str]], column: int) -> list[str]:
    return [row[column].strip() for row in rows if column < len(row)]
