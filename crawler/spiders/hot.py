"""The spider for `crawl.hot`."""

from .. import parse
from .base import WeiboSpider

STALE_PAGES = 3


class HotSpider(WeiboSpider):
    """Samples the hot feed. That is drawn afresh for each request, so there is no resuming it."""

    name = "hot"

    async def list_posts(self) -> str:
        seen: set[str] = set()
        cursor, stale = "", 0
        for _ in range(self.options.hot_pages):
            page = await self.client.get(self.urls.hot(cursor), parse.hot_feed)
            ids = {post.id for post in page.items}
            stale = stale + 1 if ids <= seen else 0
            if stale == STALE_PAGES:
                return "the feed brought nothing new" if ids else self.nothing_visible()
            seen |= ids
            cursor = page.cursor
            await self.queue_and_collect(page.items)
        return "reached crawl.hot_pages"
