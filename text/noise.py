"""Replies that say nothing, or only repeat what they answer."""

import re
from functools import lru_cache

from . import normalize

# Several checks ask for the same text, and a post comes back with each of its comments.
content = lru_cache(2**15)(normalize.content)

# These match a text's whole `content`: no punctuation, lower case, runs shortened to two.
BOILERPLATE = re.compile(
    r"(?:[转轉][发發]?微[博薄]|转发|微博转发|repost|分享(?:图片|视频)|图片评论|评论配图|没有资料|name)+"
)
FILLER = re.compile(r"[ehum]+m|[额呃]+|(?:mark|[已先果]?断?转(?:发|起来?|[了走]|一[个下])?)+")
# The eyes and mouths of faces such as o(∩_∩)o, T_T and (:з」∠).
FACE = re.compile(r"[a-z0\u00aa-\u2fff\u3005-\u33ff\ua000-\uabff]{1,4}")
FACE_PART = re.compile(r"[_^=∩▽□╯╰∠°‵′￣≧⊙→←]")
GREETING = re.compile(
    r"(?:[你您]们?好|大家好|[早午晚]安|早上?好?|[上中下]午好|晚上好|再见|拜拜|嗨|哈[喽罗啰]|hi|hello|hey"
    r"|bye|good(?:morning|night|bye)|.{2,3}(?:快乐|愉快)|[新过]年好|谢谢|加油|么么哒|我?[爱想]你)[啊呀哦啦]?"
)
QUOTE_LENGTH = 10  # a shorter part of the context may be the answer: "猫还是狗" "猫"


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
