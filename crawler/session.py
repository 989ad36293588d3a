"""One crawl: its targets in turn, what they share, and why each one ended."""

import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from ..settings.crawl import CrawlSettings
from ..storage.forgotten import Forgotten
from ..storage.strays import read_strays, write_strays
from .authors import read_salt, salted_hash
from .client import BudgetReachedError, Client
from .endpoints import DAY, day_start
from .engine import SequentialSpider
from .failures import CrawlError, Reaction
from .frontier import Frontier
from .strays import find_strays

Launch = Callable[..., Awaitable[None]]  # runs a spider class with arguments, and raises its error

SHOWN_GAPS = 5


@dataclass
class Target:
    """A user, a keyword, the named posts or the hot feed, and what this crawl got from it."""

    spider: type[SequentialSpider]
    value: str = ""
    ended: str = "not reached"
    pairs: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    gaps: list[str] = field(default_factory=list)  # what could not be listed, with the remedy

    @property
    def name(self) -> str:
        return f"{self.spider.name} {self.value}".strip()


class Session:
    """Runs the targets in turn, and holds what their spiders share."""

    def __init__(
        self,
        settings: CrawlSettings,
        cookie: dict[str, str],
        frontier: Frontier,
        progress: Callable[[float, str], None],
    ) -> None:
        self.settings = settings
        self.frontier = frontier
        self.progress = progress
        self.client = Client(settings, cookie, self.notify)
        self.salt = read_salt(frontier.workspace)
        self.forgotten = Forgotten.read(frontier.workspace)
        self.strays = read_strays(frontier.workspace)
        self.began = time.time()
        self.start = day_start(settings.since) if settings.since else 0
        self.end = day_start(settings.until) + DAY if settings.until else math.inf
        self.errors_in_a_row = 0
        self.known_full_pages: dict[str, str] = {}  # by spider, an address that has just had posts
        self.share = 0.0
        self.current = ""
        self.notified_at = 0.0

    def key(self, target: Target) -> str:
        """The target's name in the frontier. It is hashed, so no post is tied to a user's id."""
        return salted_hash(self.salt, target.name)

    def note_strays(self, targets: list[Target]) -> None:
        """Keep out of the corpus the other authors' posts that format 1 stored from timelines."""
        workspace = self.frontier.workspace
        posts = {post for one in targets for post in self.frontier.possible_strays(self.key(one))}
        if posts and (found := set(find_strays(workspace, posts, self.settings, self.salt))):
            self.strays |= found
            write_strays(workspace, self.strays)

    def reclaim(self, posts: Collection[str]) -> None:
        """Let strays back into the corpus, now that a target has listed them as its own."""
        if not self.strays.isdisjoint(posts):
            self.strays = self.strays.difference(posts)
            write_strays(self.frontier.workspace, self.strays)

    def notify(self, line: str) -> None:
        """Show a line of progress now."""
        self.notified_at = time.monotonic()
        self.progress(min(max([self.share, *self.client.budget_shares().values()]), 1), line)

    def report_progress(self) -> None:
        """Show the totals so far, at most once a second."""
        if time.monotonic() - self.notified_at >= 1:
            client = self.client
            self.notify(f"{client.pairs} pairs from {client.requests} requests; {self.current}")

    async def run(self, targets: list[Target], launch: Launch) -> dict[str, Any]:
        """Crawl, and report. The report has a `failure` if the site kept any listing back."""
        stop = ""
        self.note_strays(targets)
        # Longest unvisited first, so that a daily budget comes round to every target.
        queue = sorted(targets, key=lambda target: self.frontier.started(self.key(target)))
        for done, target in enumerate(queue):
            if self.client.spent_budget():
                target.ended = f"not reached within {self.client.spent_budget()}"
                continue
            self.share, self.current = done / len(queue), target.name
            try:
                await launch(target.spider, session=self, target=target)
            except BudgetReachedError as budget:
                target.ended = f"reached {budget}"
            except CrawlError as error:
                if error.reaction is not Reaction.SKIP:
                    target.ended = "blocked"
                    stop = f"The crawl stopped at {target.name}. {error}"
                    break
                target.ended = f"refused: {error}"
                target.gaps.append(f"Weibo refuses to list it ({error}). Mend or remove it.")
        gaps = [f"Incomplete: {t.name}. {gap}" for t in targets for gap in dict.fromkeys(t.gaps)]
        more = [f"And {len(gaps) - SHOWN_GAPS:,} more."] if len(gaps) > SHOWN_GAPS else []
        return {
            "failure": "\n".join(filter(None, [stop, *gaps[:SHOWN_GAPS], *more])),
            "requests": self.client.requests,
            "targets": [
                {"target": t.name, "ended": t.ended, "pairs": t.pairs, "skipped": dict(t.skipped)}
                for t in targets
            ],
        }
