from .base import WeiboSpider


class PostsSpider(WeiboSpider):
    """The posts named in `crawl.posts`."""

    name = "posts"
    dated = False

    async def work(self) -> None:
        self.frontier.keep_only(self.key, self.options.posts)
        await super().work()

    async def list_posts(self) -> str:
        self.queue(self.options.posts)
        await self.drain({})
        return "all named posts seen"
