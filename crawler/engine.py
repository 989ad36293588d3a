"""Scrapy's part: its settings, and spiders that download through its engine."""

from collections.abc import AsyncIterator
from typing import Any

from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerRunner

from ..settings.crawl import WEIBO, CrawlSettings
from .client import Client
from .failures import CrawlError, Reaction, Reply


def scrapy_settings(settings: CrawlSettings) -> dict[str, Any]:
    return {
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "DOWNLOAD_TIMEOUT": settings.timeout_seconds,
        "DOWNLOAD_MAXSIZE": 32 * 2**20,
        "CONCURRENT_REQUESTS": 1,
        # A redirect could take the cookie elsewhere, and so could a proxy without TLS.
        "REDIRECT_ENABLED": False,
        "METAREFRESH_ENABLED": False,
        "HTTPPROXY_ENABLED": settings.base_url == WEIBO,
        "COOKIES_ENABLED": False,  # the middleware drops a Cookie header that is set by hand
        # `Client` does these two. Scrapy would take an unreadable robots.txt for permission.
        "RETRY_ENABLED": False,
        "ROBOTSTXT_OBEY": False,
        "LOG_ENABLED": False,
    }


class SequentialSpider(Spider):
    """A spider that awaits one request at a time in `work`.

    It keeps the error that ended it, which Scrapy would only log.
    """

    error: BaseException | None = RuntimeError("The spider was closed before it had finished.")

    def __init__(self, client: Client) -> None:
        super().__init__()
        self.client = client

    async def work(self) -> None:
        raise NotImplementedError

    async def start(self) -> AsyncIterator[Any]:
        self.client.download = self.download
        try:
            await self.work()
            self.error = None
        except Exception as error:
            self.error = error
        return
        yield  # Scrapy wants a generator

    async def download(self, url: str, headers: dict[str, str]) -> Reply:
        try:
            response = await self.crawler.engine.download_async(Request(url, headers=headers))
        except Exception as error:
            if "certificate" in str(error).lower():
                cause = (
                    "The site's TLS certificate cannot be verified. Check the network and clock."
                )
                raise CrawlError(Reaction.STOP, cause) from None
            cause = f"No whole reply from the site ({type(error).__name__}). Check the network."
            raise CrawlError(Reaction.RETRY, cause) from None
        location, retry_after = (
            (response.headers.get(name) or b"").decode("latin-1")
            for name in ("Location", "Retry-After")
        )
        return Reply(response.status, response.body, location, retry_after)


async def launch(
    runner: AsyncCrawlerRunner, spider: type[SequentialSpider], **arguments: Any
) -> None:
    """Run a spider to its end, and raise its error if it had one."""
    crawler = runner.create_crawler(spider)
    await runner.crawl(crawler, **arguments)
    assert isinstance(crawler.spider, SequentialSpider)
    if crawler.spider.error:
        raise crawler.spider.error
