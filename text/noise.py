"""Replies that say nothing, only repeat what they answer, or sell something."""

import re
from functools import lru_cache

from .normalize import content
from .safety import folded, word_list

# These match a text's whole `content`: no punctuation, lower case, runs shortened to two.
BOILERPLATE = re.compile(
    r"(?:[转轉][发發]?微[博薄]|转发|微博转发|repost(?:weibo)?|分享(?:图片|视频)|图片评论|评论配图|没有资料|name)+"
)
FILLER = re.compile(
    r"[ehum]+m|[额呃]+|(?:mark|(?:[已先帮]|果断|默默的?|系统自动)?转(?:发|起来?|[了走之需啦图]|一[个下])?)+"
)
# The eyes and mouths of faces such as o(∩_∩)o, T_T and (:з」∠).
FACE = re.compile(r"[a-z0\u00aa-\u2fff\u3005-\u33ff\ua000-\uabff]{1,4}")
FACE_PART = re.compile(r"[_^=∩▽□╯╰∠°‵′￣≧⊙→←]")
GREETING = re.compile(
    r"(?:[你您]们?好|大家好|[早午晚]安|早上?好?|[上中下]午好|晚上好|再见|拜拜|嗨|哈[喽罗啰]|hi|hello|hey"
    r"|bye|good(?:morning|night|bye)|.{2,3}(?:快乐|愉快)|[新过]年好|谢谢|加油|么么哒|我?[爱想]你)[啊呀哦啦]?"
)
QUOTE_LENGTH = 10  # a shorter part of the context may be the answer: "猫还是狗" "猫"

# An advert's words that customers and their answers use too, and those that only a seller does.
SHOP_TALK = re.compile(
    r"包邮|[折减送价售券奖]|优惠|直销|正品|抢购|秒杀|免费|扫[码描]|点击|活动|礼[品包]|退款"
)
URGING = re.compile(r"[快赶][来紧快速]|欢迎|转发|私信|加[我微]|佣金")
QUESTION = re.compile(
    r"[吗么嘛呢?]\W*$|怎[么样]|咋|如何|为[什啥何]|哪|什么时候|啥时|几[点号天]|多[少久]|请问|能不能|可不可以"
    r"|是不是|有没有|是否|失败|不了|不到|没法|无法|不能|没反应|什么意思"
)
CLAUSE = re.compile(r"[^,。!?;~]*[,。!?;~]*")
ASKS_OF_SHOP = re.compile(
    rf"{SHOP_TALK.pattern}|[邮运]费|[买领付钱货]|会员|积分|红包|便宜|订单|下单"
)


@lru_cache(2**15)
def is_empty(text: str) -> bool:
    """Whether nothing but punctuation, emoji or the platform's stock words is there."""
    words = content(text)
    return not words or BOILERPLATE.fullmatch(words) is not None


def is_meaningless(reply: str) -> bool:
    words = content(reply)
    is_face = FACE.fullmatch(words) and FACE_PART.search(reply) and words not in ("ok", "hi", "no")
    return bool(is_empty(reply) or FILLER.fullmatch(words) or is_face)


def is_copy(context: str, reply: str) -> bool:
    asked, said = content(context), content(reply)
    if asked == said:
        confirms = context.endswith(("?", "？")) and not reply.endswith(("?", "？"))
        return not (GREETING.fullmatch(said) or (confirms and len(said) < QUOTE_LENGTH))
    shorter, longer = sorted((asked, said), key=len)
    mostly = shorter == said or len(asked) >= 0.5 * len(said)
    return len(shorter) >= QUOTE_LENGTH and mostly and shorter in longer


def is_pitch(text: str, answering: str = "") -> bool:
    """Whether a text is an advert, and not a question about an offer or the answer to one."""
    text, answering = folded(text), folded(answering)
    is_answer = QUESTION.search(answering) and ASKS_OF_SHOP.search(answering)
    questions = [clause for clause in CLAUSE.finditer(text) if QUESTION.search(clause[0])]

    def is_honest(hit: re.Match[str]) -> bool:
        is_asked = any(each.start() < hit.end() <= each.end() for each in questions)
        return bool(SHOP_TALK.search(hit[0]) and (is_asked or is_answer))

    hits = list(word_list("adverts").finditer(text))
    return bool(hits and URGING.search(text)) or not all(map(is_honest, hits))
