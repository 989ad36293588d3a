"""Follow the workspace's live release."""

import gc
import logging
import time
from threading import Event

from ...chat.bot import Bot
from ...storage.errors import UserError
from ...storage.releases import Release, live_id, open_release
from ...storage.workspace import Workspace

POLL_SECONDS = 0.25
RETRY_SECONDS = 30  # after a release that looked whole has failed to load

log = logging.getLogger(__name__)


class Live:
    """`bot` is always whole and in memory. It is replaced only by one that has answered."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.bot = warmed(open_release(workspace))
        self.problem: str | None = None  # why the live release is not the one being served
        self.emptied = False  # `forget` has left no pair, so the old release may not answer
        self.failed: Release | None = None
        self.retry_at = 0.0

    def follow(self, stop: Event) -> None:
        while not stop.wait(POLL_SECONDS):
            self.refresh()

    def refresh(self) -> None:
        try:
            if (self.workspace.root / "live.json").exists() and not live_id(self.workspace):
                self.emptied = True
            release = open_release(self.workspace)
            if self.problem and release == self.failed and time.monotonic() < self.retry_at:
                return
            if release.files != self.bot.parts.files:
                self.switch_to(release)
            self.problem, self.failed, self.emptied = None, None, False
        except Exception as error:  # whatever is wrong with the new release, the old one serves
            problem = str(error) if isinstance(error, UserError) else repr(error)
            if problem != self.problem:
                serving = "nothing" if self.emptied else f"the old release {self.bot.release}"
                log.warning("Serving %s. %s", serving, problem)
            self.problem = problem

    def switch_to(self, release: Release) -> None:
        self.failed, self.retry_at = release, time.monotonic() + RETRY_SECONDS
        self.bot = warmed(release)
        log.info("Now serving release %s.", release.id)
        gc.collect()


def warmed(release: Release) -> Bot:
    """A bot that needs its folder no more: `forget` and `gc` remove old ones."""
    bot = Bot.of(release.verified())
    # A stored question and a new one, with and without a history, take different paths.
    queries = [bot.parts.corpus.value("context", 0)[:200], "你好，今天过得怎么样？"]
    for system in bot.systems:
        bot.reply_many(queries, [[], ["在吗", "在"]], system)
    return bot
