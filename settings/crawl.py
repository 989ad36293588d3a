"""The `crawl` settings."""

import re
from datetime import date
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator

from .section import Section
from .weibo_ids import post_id, user_id

WEIBO = "https://weibo.com"
LEAST_ON_WEIBO = {"delay_seconds": 5, "backoff_seconds": 60}


class CrawlSettings(Section):
    """What to crawl, and how politely."""

    users: tuple[str, ...] = Field((), description="User ids or profile links.")
    keywords: tuple[str, ...] = Field((), description="Search words, or topics as `#topic#`.")
    posts: tuple[str, ...] = Field((), description="Post ids or links. The dates do not apply.")
    hot: bool = Field(False, description="Sample the hot feed.")
    hot_pages: int = Field(50, ge=1, description="Most pages of the hot feed in one crawl.")
    since: date | None = Field(None, description="First day of posts, in Beijing time.")
    until: date | None = Field(None, description="Last day of posts, in Beijing time.")

    max_pairs: int | None = Field(None, ge=1, description="End a crawl after this many new pairs.")
    max_requests: int | None = Field(None, ge=1, description="End it after this many requests.")
    max_minutes: float | None = Field(None, gt=0, description="End it after this many minutes.")

    comments_per_post: int = Field(1, ge=1, description="Usable comments kept, earliest first.")
    comment_pages: int = Field(
        10, ge=1, description="Most pages of 20 comments read for a post. Busier posts are skipped."
    )
    recheck_days: float = Field(
        3, ge=0, description="A post with no comment is looked at again until it is this old."
    )

    base_url: str = Field(WEIBO, description="The site, or a stand-in for it on loopback.")
    obey_robots: bool = Field(
        True, description="Stop where robots.txt forbids the crawl or cannot be read."
    )
    delay_seconds: float = Field(
        5, ge=0, description="The pause between requests is one to two times this."
    )
    backoff_seconds: float = Field(
        120, ge=0, description="The first pause after the site pushes back. It then doubles."
    )
    timeout_seconds: float = Field(30, gt=0, description="How long to wait for one reply.")

    @property
    def has_targets(self) -> bool:
        return bool(self.users or self.keywords or self.posts or self.hot)

    @field_validator("users", "keywords", "posts", mode="before")
    @classmethod
    def one_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int) else value

    @field_validator("users", "keywords", "posts")
    @classmethod
    def read_targets(cls, items: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        items = tuple(item.strip() for item in items if item.strip())
        if info.field_name != "keywords":
            items = tuple(map(user_id if info.field_name == "users" else post_id, items))
        return tuple(dict.fromkeys(items))

    @field_validator("since", "until", mode="before")
    @classmethod
    def read_day(cls, value: Any) -> Any:
        if not isinstance(value, str | int):
            return value
        parted = r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?"
        match = re.fullmatch(rf"{parted}|(\d{{4}})(\d\d)(\d\d)", str(value).strip())
        if not match:
            raise ValueError("write a day as year-month-day, like 2026-10-01")
        return date(*(int(part) for part in match.groups() if part))

    @field_validator("until")
    @classmethod
    def in_order(cls, until: date | None, info: ValidationInfo) -> date | None:
        since = info.data.get("since")
        if since and until and until < since:
            raise ValueError(f"{until} is before crawl.since, {since}; swap the two dates")
        return until

    @field_validator("base_url")
    @classmethod
    def weibo_or_loopback(cls, url: str) -> str:
        url = url.strip().rstrip("/")
        if url != WEIBO and not is_loopback(url):
            raise ValueError(
                f"the cookie is sent there, so it must be {WEIBO} "
                "or a loopback address like http://127.0.0.1:8000"
            )
        return url

    @field_validator(*LEAST_ON_WEIBO)
    @classmethod
    def polite(cls, seconds: float, info: ValidationInfo) -> float:
        least = LEAST_ON_WEIBO[str(info.field_name)]
        if seconds < least and info.data.get("base_url") == WEIBO:
            raise ValueError(f"it must be {least} or more, unless crawl.base_url is on loopback")
        return seconds


def is_loopback(url: str) -> bool:
    """Whether the address is a bare origin on this machine."""
    if not re.fullmatch(r"https?://([\w.]+|\[[:\d]+\])(:\d{1,5})?", url):
        return False
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
