"""Two ways to crawl the stand-in site, and a way to read what was stored."""

import asyncio
import os
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

import pyarrow.parquet as pq
from weibo_site import COOKIE, LOGIN, TOKEN

from huiying.crawler.failures import CrawlError, Reaction, Reply
from huiying.crawler.frontier import open_frontier
from huiying.crawler.session import Session
from huiying.crawler.spiders import targets_of
from huiying.settings import load_settings

HUIYING = [sys.executable, "-c", "from huiying.app.cli import main; main()"]


def command(site, workspace, *overrides):
    options = [part for one in [*site.overrides(), *overrides] for part in ("--set", one)]
    return [*HUIYING, "crawl", "--workspace", str(workspace.root), *options]


def environment(cookie=COOKIE):
    return {**os.environ, "WEIBO_COOKIE": cookie}


def huiying_crawl(site, workspace, *overrides, cookie=COOKIE, options=()):
    """The real command, with its Scrapy process."""
    arguments = [*command(site, workspace, *overrides), *options]
    return subprocess.run(
        arguments, env=environment(cookie), capture_output=True, text=True, timeout=120
    )


async def download(url, headers):
    parts = urlsplit(url)
    assert parts.hostname == "127.0.0.1"
    with closing(HTTPConnection(parts.netloc, timeout=10)) as connection:
        try:
            connection.request("GET", f"{parts.path}?{parts.query}", headers=headers)
            got = connection.getresponse()
            wanted = [got.getheader(name, "") for name in ("Location", "Retry-After")]
            return Reply(got.status, got.read(), *wanted)
        except (OSError, HTTPException):
            raise CrawlError(Reaction.RETRY, "No whole reply.") from None


async def launch(spider_class, **arguments):
    spider = spider_class(**arguments)
    spider.client.download = download
    await spider.work()


def quick_crawl(site, workspace, *overrides):
    """The same spiders in this process, without Scrapy's downloader. Gives the crawl's report."""
    settings = load_settings([*site.overrides(), *overrides]).crawl
    with open_frontier(workspace) as frontier:
        frontier.db.execute("PRAGMA synchronous = OFF")
        frontier.export()
        cookie = {"SUB": LOGIN, "XSRF-TOKEN": TOKEN}
        session = Session(settings, cookie, frontier, lambda share, line: None)
        report = asyncio.run(session.run(targets_of(settings), launch))
        frontier.export()
    return report


def rows(workspace):
    return [row for path in workspace.crawled_shards() for row in pq.read_table(path).to_pylist()]


def stored(workspace):
    return sorted((row["thread_id"], row["context"], row["response"]) for row in rows(workspace))


def expected(threads):
    """What `stored` should give for threads whose floor 1 is usable."""
    return sorted((thread.id, thread.text, thread.comments[0].text) for thread in threads)
