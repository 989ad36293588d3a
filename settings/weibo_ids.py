"""User and post ids, from whatever people paste: an id in either form, or a link."""

import re
import string
import unicodedata

BASE62 = string.digits + string.ascii_lowercase + string.ascii_uppercase
SITE = r"(?i:(?:https?://)?(?:(?:www|m)\.)?weibo\.(?:com|cn))/"
END = r"/?(?:[?#].*)?"
USER = re.compile(
    rf"(?:{SITE}(?:u/|profile/|p/\d{{6}})?)?(\d{{5,12}})(?:/(?:home|profile|info))?{END}", re.ASCII
)
POST = re.compile(
    rf"(?:{SITE}(?:\d+|detail|status|comment)/)?(?:(\d{{13,19}})|([0-9a-zA-Z]{{9}})){END}", re.ASCII
)


def user_id(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).strip()
    if match := USER.fullmatch(text):
        return match[1]
    if "/" in text and POST.fullmatch(text):
        raise ValueError(f"'{text}' is a link to a post; put it in crawl.posts")
    raise ValueError(
        f"'{text:.80}' holds no user id; give the number in a link like weibo.com/u/1234567890"
    )


def post_id(text: str) -> str:
    """The numeric form, which is the only one that the comment endpoint takes."""
    text = unicodedata.normalize("NFKC", text).strip()
    if USER.fullmatch(text):
        raise ValueError(f"'{text}' names a user; put it in crawl.users")
    if match := POST.fullmatch(text):
        return match[1] or from_base62(match[2])
    raise ValueError(
        f"'{text:.80}' holds no post id; give the id, or a link like weibo.com/1234567890/z0JH2lOMb"
    )


def from_base62(short: str) -> str:
    """From the right, each four characters stand for seven digits."""
    digits = ""
    for end in range(len(short), 0, -4):
        group = reversed(short[max(end - 4, 0) : end])
        number = sum(BASE62.index(character) * 62**at for at, character in enumerate(group))
        if number >= 10**7:
            raise ValueError(f"'{short}' is not a post id; copy the post's link again")
        digits = f"{number:07}{digits}"
    return digits.lstrip("0")
