"""Decide what a reply means, and how to react to a failure.

It goes by the status, then the JSON, then `ok`, and never by words that a post could hold.
No cause quotes the site, so nothing that a reply echoes can reach a log.
"""

import json
import re
import time
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from .cookie import COOKIE_ADVICE

NOT_LOGGED_IN = (
    f"Weibo does not accept the cookie: it has expired or is from another site. {COOKIE_ADVICE}"
)
CAPTCHA = "Weibo asks for a captcha. Open weibo.com in a browser and check the account."
HEADERS_REFUSED = (
    "Weibo does not take the request for one of its own page's (HTTP 403 Forbidden). The headers "
    "that it wants may have changed, or the cookie may lack XSRF-TOKEN; see docs/crawling.md."
)
GONE = "The endpoint is gone or refuses the request. Run `huiying crawl --check`."
SLOW_DOWN = "Wait some hours, and raise crawl.delay_seconds."
CHANGED = "The site may be throttling or may have changed; run `huiying crawl --check`."

LOGIN_TITLES = {b"Sina Visitor System", "新浪通行证".encode(), "新浪通行证".encode("gbk")}
SKIP_CODES = {"20101": "deleted", "20112": "no_permission"}


class Reply(NamedTuple):
    status: int
    body: bytes
    location: str = ""
    retry_after: str = ""


class Reaction(Enum):
    """What the crawl does about a failed request."""

    STOP = auto()
    SKIP = auto()
    RETRY = auto()
    BACK_OFF = auto()
    BACK_OFF_ONCE = auto()


class CrawlError(Exception):
    """A request that failed. For a skip, the cause is the name of the reason."""

    def __init__(self, reaction: Reaction, cause: str) -> None:
        super().__init__(cause)
        self.reaction = reaction


class ShapeError(CrawlError):
    """A reply that does not look as it should. The site is throttling, or has changed."""

    def __init__(self, what: str) -> None:
        super().__init__(Reaction.BACK_OFF, f"Weibo sent {what}. {CHANGED}")


def accept(reply: Reply, html: bool = False) -> Any:
    """The reply's JSON object, or its HTML where that is wanted. Anything else raises."""
    try:
        content = json.loads(reply.body)
    except ValueError:
        content = None
    fields = content if isinstance(content, dict) else {}
    code = str(fields.get("error_code") or fields.get("errno") or "")
    if code == "21301":
        raise CrawlError(Reaction.STOP, NOT_LOGGED_IN)
    if str(fields.get("ok")) == "-100":
        raise redirect_error(str(fields.get("url")), NOT_LOGGED_IN)
    if code in SKIP_CODES:
        raise CrawlError(Reaction.SKIP, SKIP_CODES[code])
    found = re.search(rb"(?i)<title>([^<]{0,200})</title>", reply.body)
    title = found[1].strip() if found and content is None else b""
    if title in LOGIN_TITLES:
        raise CrawlError(Reaction.STOP, NOT_LOGGED_IN)
    if reply.status != 200:
        raise status_error(reply, fields)
    if content == {}:
        raise CrawlError(Reaction.STOP, NOT_LOGGED_IN)
    if html and content is None:
        return reply.body.decode(errors="replace")
    if b"404" in title or "不存在".encode() in title:
        raise CrawlError(Reaction.STOP, GONE)
    if content is None:
        raise ShapeError("a reply that is not JSON")
    if html or fields.get("ok") != 1:
        raise ShapeError("an unknown error" + (f", code {code:.8}" if code.isdecimal() else ""))
    return fields


def status_error(reply: Reply, fields: dict[str, Any]) -> CrawlError:
    """The error for a status other than 200."""
    status = reply.status
    if 300 <= status < 400:
        return redirect_error(reply.location, f"Weibo sent a redirect, never followed. {CHANGED}")
    if status == 401 or (status == 403 and "登录" in str(fields.get("message", fields.get("msg")))):
        return CrawlError(Reaction.STOP, NOT_LOGGED_IN)
    if status == 403 and fields.get("error") == "Forbidden":
        return CrawlError(Reaction.STOP, HEADERS_REFUSED)
    if status == 403:
        return CrawlError(Reaction.BACK_OFF_ONCE, f"Weibo blocks the crawl (HTTP 403). {SLOW_DOWN}")
    if status in (414, 418, 429):
        return CrawlError(Reaction.BACK_OFF, f"Weibo says too fast (HTTP {status}). {SLOW_DOWN}")
    if status == 432:
        cause = "Weibo's risk control refuses the crawl (HTTP 432). Wait, or get a fresh cookie."
        return CrawlError(Reaction.BACK_OFF, cause)
    if status >= 500:
        return CrawlError(Reaction.RETRY, f"Weibo is failing (HTTP {status}). Try again later.")
    if status == 400:
        return CrawlError(Reaction.SKIP, "bad_request")
    if status in (404, 410):
        return CrawlError(Reaction.STOP, GONE)
    return ShapeError(f"HTTP {status}")


def redirect_error(url: str, otherwise: str) -> CrawlError:
    """The error for being sent to `url`: a captcha, the login page, or `otherwise`."""
    # The query is left out: it repeats our own address, search words included.
    place = url.partition("?")[0]
    if re.search("captcha|geetest", place):
        return CrawlError(Reaction.STOP, CAPTCHA)
    if re.search(r"passport\.|login", place):
        return CrawlError(Reaction.STOP, NOT_LOGGED_IN)
    if re.search("captcha|geetest", url):
        return CrawlError(Reaction.STOP, CAPTCHA)
    return CrawlError(Reaction.STOP, GONE if "/sorry" in place else otherwise)


def retry_after_seconds(retry_after: str) -> float:
    """The wait that a Retry-After header asks for, whether it holds seconds or a date."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    try:
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError:
        return 0
