"""The addresses that the crawler asks for. None is ever taken from a reply."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from urllib.parse import quote, urlencode

from ..settings.crawl import WEIBO

BEIJING = timezone(timedelta(hours=8))
HOUR = 3600
DAY = 24 * HOUR


def day_start(day: date) -> int:
    """The Unix time at which the day begins in Beijing."""
    return int(datetime.combine(day, time(), BEIJING).timestamp())


def hour_name(seconds: int) -> str:
    """The hour in Beijing, as the search page writes it: 2026-10-01-8."""
    moment = datetime.fromtimestamp(seconds, BEIJING)
    return f"{moment:%Y-%m-%d}-{moment.hour}"


@dataclass(frozen=True)
class Endpoints:
    """Builds each endpoint's address on the site at `base`."""

    base: str

    def ajax(self, path: str, **query: str | int | None) -> str:
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return f"{self.base}/ajax/{path}?{urlencode(given)}"

    def timeline(self, user: str, page: int, cursor: str = "") -> str:
        return self.ajax("statuses/mymblog", uid=user, page=page, feature=0, since_id=cursor)

    def post(self, post: str) -> str:
        return self.ajax("statuses/show", id=post, locale="zh-CN", isGetLongText="true")

    def long_text(self, post: str) -> str:
        return self.ajax("statuses/longtext", id=post)

    def comments(self, post: str, author: str, cursor: str = "") -> str:
        return self.ajax(
            "statuses/buildComments",
            is_reload=1,
            id=post,
            is_show_bulletin=2,
            is_mix=0,
            count=20,
            uid=author,
            fetch_level=0,
            locale="zh-CN",
            flow=1,
            max_id=cursor,
        )

    def hot(self, cursor: str = "") -> str:
        return self.ajax(
            "feed/hottimeline",
            since_id=0,
            refresh=0,
            group_id=102803,
            containerid=102803,
            extparam="discover|new_feed",
            max_id=cursor or 0,
            count=10,
        )

    def search(self, words: str, page: int, hours: tuple[int, int] | None = None) -> str:
        query = {"q": words, "scope": "ori", "page": page}
        if hours:
            query["timescope"] = f"custom:{hour_name(hours[0])}:{hour_name(hours[1])}"
        base = "https://s.weibo.com" if self.base == WEIBO else self.base
        return f"{base}/weibo?{urlencode(query, safe=':', quote_via=quote)}"
