"""The client that sends every request: one at a time, within robots.txt and the budgets."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import urljoin, urlsplit

from protego import Protego

from ..settings.crawl import CrawlSettings
from .endpoints import HOUR, Endpoints
from .failures import CrawlError, Reaction, Reply, ShapeError, accept, retry_after_seconds

T = TypeVar("T")
Download = Callable[[str, dict[str, str]], Awaitable[Reply]]  # from an address and headers

ROBOT_NAME = "huiying"
USER_AGENT = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/140.0.0.0 Safari/537.36"
)
ROBOTS_REMEDY = "If you have Weibo's permission to crawl, set crawl.obey_robots = false."
# Further tries, and the first pause as a share of `backoff_seconds`.
RETRIES = {Reaction.RETRY: (3, 0.1), Reaction.BACK_OFF: (3, 1), Reaction.BACK_OFF_ONCE: (1, 1)}


class BudgetReachedError(Exception):
    """A budget that the user set is spent: the one early end that is no failure."""


class Client:
    """Paces requests, tries failed ones again, and counts them against the budgets."""

    download: Download  # lent by the running spider

    def __init__(
        self, settings: CrawlSettings, cookie: dict[str, str], notify: Callable[[str], None]
    ) -> None:
        self.settings = settings
        self.urls = Endpoints(settings.base_url)
        self.cookie = cookie
        self.notify = notify
        self.may_retry = True
        self.requests = 0
        self.pairs = 0
        self.started = self.ready_at = time.monotonic()
        self.delay = settings.delay_seconds
        self.robots: dict[str, Protego] = {}

    async def get(self, url: str, parse: Callable[[Any], T]) -> T:
        """The parsed reply. Raises `CrawlError` for a skip, or once trying again is no use."""
        await self.obey_robots(url)
        return await self.fetch(url, lambda reply: parse_reply(url, reply, parse))

    async def fetch(self, url: str, interpret: Callable[[Reply], T]) -> T:
        """Request the address until `interpret` accepts the reply, or the retries run out."""
        if budget := self.spent_budget():
            raise BudgetReachedError(budget)
        tries: Counter[Reaction] = Counter()
        while True:
            reply = None
            try:
                reply = await self.send(url)
                return interpret(reply)
            except CrawlError as error:
                more, share = RETRIES.get(error.reaction, (0, 0))
                pause = share * self.settings.backoff_seconds * 2 ** tries[error.reaction]
                asked = retry_after_seconds(reply.retry_after) if reply else 0
                self.ready_at = max(
                    self.ready_at, time.monotonic() + max(pause, asked) * (more > 0)
                )
                tries[error.reaction] += 1
                # A budget that runs out here does not turn a block into a success.
                if (
                    tries[error.reaction] > more
                    or asked > HOUR
                    or self.spent_budget()
                    or not self.may_retry
                ):
                    raise
                cause = str(error).partition(". ")[0]
                self.notify(f"{cause}; trying again in {max(pause, asked):.0f} s")

    async def send(self, url: str) -> Reply:
        """Send one request, once the pause after the last has passed."""
        await asyncio.sleep(max(self.ready_at - time.monotonic(), 0))
        self.requests += 1
        try:
            return await self.download(url, self.headers(url))
        finally:
            self.ready_at = time.monotonic() + random.uniform(self.delay, 2 * self.delay)

    def headers(self, url: str) -> dict[str, str]:
        headers = {
            "Cookie": "; ".join(f"{name}={value}" for name, value in self.cookie.items()),
            "User-Agent": USER_AGENT,
            "Referer": f"{self.settings.base_url}/",
            "Accept-Language": "zh-CN,zh;q=0.9",
        }
        if is_ajax(url):  # the search host turns away requests that carry these
            headers["Accept"] = "application/json, text/plain, */*"
            headers["X-Requested-With"] = "XMLHttpRequest"
            if token := self.cookie.get("XSRF-TOKEN"):
                headers["X-XSRF-TOKEN"] = token
        return headers

    def budget_shares(self) -> dict[str, float]:
        """The share of each budget that is gone by the time of the next request."""
        minutes = (max(self.ready_at, time.monotonic()) - self.started) / 60
        used = {"max_pairs": self.pairs, "max_requests": self.requests, "max_minutes": minutes}
        limits = {name: getattr(self.settings, name) for name in used}
        return {f"crawl.{name}": used[name] / limit for name, limit in limits.items() if limit}

    def spent_budget(self) -> str | None:
        """The name of a budget that is used up, if any is."""
        return next((name for name, share in self.budget_shares().items() if share >= 1), None)

    async def obey_robots(self, url: str) -> None:
        """Raise unless robots.txt allows the address, and adopt its crawl delay."""
        if not self.settings.obey_robots:
            return
        address = urljoin(url, "/robots.txt")
        if address not in self.robots:
            try:
                self.robots[address] = await self.fetch(address, read_robots)
            except CrawlError as error:
                cause = str(error).partition(". ")[0]
                message = f"{address} cannot be read, so its rules are unknown: {cause}."
                raise CrawlError(Reaction.STOP, f"{message} {ROBOTS_REMEDY}") from None
            self.delay = max(self.delay, self.robots[address].crawl_delay(ROBOT_NAME) or 0)
            self.ready_at = max(self.ready_at, time.monotonic() + self.delay)
        if not self.robots[address].can_fetch(url, ROBOT_NAME):
            message = f"{address} forbids crawling {urlsplit(url).path}. {ROBOTS_REMEDY}"
            raise CrawlError(Reaction.STOP, message)


def is_ajax(url: str) -> bool:
    return urlsplit(url).path.startswith("/ajax/")


def parse_reply(url: str, reply: Reply, parse: Callable[[Any], T]) -> T:
    """The parsed content of a reply. One that the parser cannot read raises `ShapeError`."""
    content = accept(reply, html=not is_ajax(url))
    try:
        return parse(content)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise ShapeError(f"a reply of an unexpected shape for {urlsplit(url).path}") from None


def read_robots(reply: Reply) -> Protego:
    """The rules in a reply to a request for robots.txt. An unreadable one is no permission."""
    if reply.status == 404:  # the site has no rules
        return Protego.parse("")
    if reply.status != 200:
        raise CrawlError(
            Reaction.RETRY if reply.status >= 500 else Reaction.STOP, f"HTTP {reply.status}"
        )
    text = reply.body.decode("utf-8-sig", errors="replace").strip()
    lines = [line for line in text.lower().splitlines() if line.partition("#")[0].strip()]
    if lines and not any(line.lstrip().startswith(("user-agent", "sitemap")) for line in lines):
        raise CrawlError(Reaction.STOP, "a page came in its place")
    return Protego.parse(text)
