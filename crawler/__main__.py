"""The crawler's process: a job as one line of JSON on stdin, events as JSON lines on stdout.

Scrapy's reactor runs only once in a process, hence a process for each crawl.
"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

from scrapy.crawler import AsyncCrawlerRunner
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.reactor import install_reactor
from twisted.internet.task import react

from ..settings.crawl import CrawlSettings
from ..storage.errors import UserError
from ..storage.lifeline import when_parent_ends
from ..storage.workspace import Workspace
from .client import BudgetReachedError, Client
from .cookie import read_cookie
from .engine import launch, scrapy_settings
from .failures import CrawlError
from .frontier import open_frontier
from .session import Launch, Session
from .spiders import targets_of
from .spiders.check import CheckSpider


def emit(**event: Any) -> None:
    """Send an event to the parent."""
    print(json.dumps(event), flush=True)


def progress(share: float, line: str) -> None:
    emit(progress=[share, line])


async def crawl(settings: CrawlSettings, workspace: Workspace, start: Launch) -> dict[str, Any]:
    with open_frontier(workspace) as frontier:
        session = Session(settings, read_cookie(), frontier, progress)
        return await session.run(targets_of(settings), start)


async def check(settings: CrawlSettings, start: Launch) -> dict[str, Any]:
    results: dict[str, str] = {}
    try:
        client = Client(settings, read_cookie(), partial(progress, 0))
        await start(CheckSpider, client=client, results=results)
    except CrawlError as error:
        return {"failure": str(error), "endpoints": results}
    except BudgetReachedError as budget:
        return {"failure": f"The check reached {budget}. Raise it.", "endpoints": results}
    return {"failure": "", "endpoints": results}


async def run_job(job: dict[str, Any]) -> None:
    """Crawl into the job's workspace or, if it names none, check the endpoints."""
    settings = CrawlSettings.model_validate(job["settings"])
    start = partial(launch, AsyncCrawlerRunner(scrapy_settings(settings)))
    try:
        if job["workspace"]:
            emit(report=await crawl(settings, Workspace(Path(job["workspace"])), start))
        else:
            emit(report=await check(settings, start))
    except (UserError, OSError) as error:
        emit(error=str(error))


def main() -> None:
    job = json.loads(sys.stdin.buffer.readline())
    when_parent_ends()  # the frontier is safe to abandon at any moment
    install_reactor("twisted.internet.asyncioreactor.AsyncioSelectorReactor")
    react(lambda reactor: deferred_from_coro(run_job(job)))


if __name__ == "__main__":
    main()
