"""The spider for `crawl.posts`."""

from .base import WeiboSpider


class PostsSpider(WeiboSpider):
    """Collects posts that are named one by one, whatever their dates."""

    name = "posts"
    dated = False

    async def work(self) -> None:
        self.frontier.keep_only(self.key, self.options.posts)
        await super().work()

    async def list_posts(self) -> str:
        self.queue(self.options.posts)
        await self.collect_pending({})
        return "all named posts seen"
