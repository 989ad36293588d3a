"""The operator's cookie. It comes from the environment, and no message ever quotes it."""

import os
import re

from ..storage.errors import UserError

VARIABLE = "WEIBO_COOKIE"
COOKIE_ADVICE = (
    f"Set {VARIABLE} to the whole Cookie header of a logged-in weibo.com tab (not m.weibo.cn)."
)


def read_cookie() -> dict[str, str]:
    """The cookie's values by name."""
    text = os.environ.get(VARIABLE, "").strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    text = re.sub(r"(?i)^\s*cookie\s*[:\r\n]", "", text).strip()
    if not text:
        raise UserError(
            f"Crawling needs your own Weibo cookie, and {VARIABLE} is not set. {COOKIE_ADVICE}"
        )
    parts = [part.strip() for part in text.split(";") if part.strip()]
    if any(re.search(r"[\r\n]", part) for part in parts):
        raise UserError(f"{VARIABLE} has a line break inside a value. Paste it as one line.")
    if not all(re.fullmatch(r"[ -~]+", part) for part in parts):
        raise UserError(
            f"{VARIABLE} holds a character that no cookie has, such as the … of a shortened "
            f"display. {COOKIE_ADVICE}"
        )
    values = dict(part.split("=", 1) for part in parts if "=" in part)
    if not values.get("SUB"):
        raise UserError(f"{VARIABLE} has no SUB=… part, which is the login. {COOKIE_ADVICE}")
    return values
