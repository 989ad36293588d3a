"""The spider behind `huiying crawl --check`."""

from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

from .. import parse
from ..client import Client
from ..engine import SequentialSpider
from ..failures import GONE, CrawlError, Reaction, ShapeError

T = TypeVar("T")
UNCHECKED = "not checked"
ENDPOINTS = ("hot feed", "user timeline", "post", "comments", "long text", "search")


class CheckSpider(SequentialSpider):
    """Ask each endpoint once and store nothing. A refusal of the account ends the check."""

    name = "check"

    def __init__(self, client: Client, results: dict[str, str]) -> None:
        super().__init__(client)
        client.may_retry = False
        self.results = results
        results.update(dict.fromkeys(ENDPOINTS, UNCHECKED))

    async def work(self) -> None:
        urls, settings = self.client.urls, self.client.settings
        feed = await self.ask("hot feed", urls.hot(), parse.hot_feed)
        posts = list(feed.items) if feed else []
        if users := [*settings.users, *(post.author for post in posts if post.author)]:
            page = await self.ask("user timeline", urls.timeline(users[0], 1), parse.timeline)
            posts += page.items if page else []
        words = settings.keywords[0] if settings.keywords else "天气"
        found = await self.ask("search", urls.search(words, 1), parse.search)
        posts.sort(key=lambda post: (bool(post.skip), not post.comments, not post.long))
        ids = [*(post.id for post in posts), *settings.posts, *(found.items if found else ())]
        if ids:
            await self.ask("post", urls.post(ids[0]), parse.post)
            author = posts[0].author if posts else ""
            await self.ask("comments", urls.comments(ids[0], author), parse.comments)
            await self.ask("long text", urls.long_text(ids[0]), parse.long_text)

    async def ask(self, endpoint: str, url: str, parser: Callable[[Any], T]) -> T | None:
        """Request one endpoint and record its result. None if that endpoint alone has failed."""
        done = sum(result != UNCHECKED for result in self.results.values())
        self.client.notify(f"{endpoint}, {done + 1} of {len(ENDPOINTS)}")
        try:
            content = await self.client.get(url, parser)
        except CrawlError as error:
            self.results[endpoint] = f"failed at {urlsplit(url).path}: {error}"
            local = isinstance(error, ShapeError) or str(error) == GONE
            if local or error.reaction is Reaction.SKIP:
                return None
            self.results[endpoint] = "failed"
            raise
        empty = not getattr(content, "items", content)
        self.results[endpoint] = "ok, but the sample was empty" if empty else "ok"
        return content
