"""Follow the workspace's live release."""

import ctypes
import gc
import logging
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pyarrow as pa

from ...chat.bot import Bot
from ...chat.forgetting import catch_up
from ...storage.errors import UserError
from ...storage.forgotten import Forgotten
from ...storage.releases import Release, open_release
from ...storage.workspace import Workspace

POLL_SECONDS = 0.25
RETRY_SECONDS = 30  # after a release that looked whole has failed to load

log = logging.getLogger(__name__)


class Live:
    """`bot` is always whole and in memory. It is replaced only by one that has answered."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.obeyed = self.forgotten()  # what the bot is known not to hold
        release = open_release(workspace)
        self.blocked = release.blocked_since()
        self.bot = warmed(release)
        self.problem: str | None = None  # why the live release is not the one being served
        self.withheld = False  # the bot may hold forgotten text, and nothing can take its place
        self.failed: Release | None = None
        self.retry_at = 0.0
        self.replaced: weakref.ref[Bot] | None = None

    def follow(self, stop: Event) -> None:
        while not stop.wait(POLL_SECONDS):
            self.refresh()
            if self.replaced and not self.replaced():  # its last batch has ended
                self.replaced = None
                return_memory()

    def forgotten(self) -> Forgotten | None:
        return Forgotten.read(self.workspace) or None

    @property
    def is_forgetting(self) -> bool:
        """Whether a `forget` is under way or was cut short. The bot obeys it already."""
        return self.bot.assets.forgotten_since.pending

    def refresh(self) -> None:
        forgotten = self.obeyed
        try:
            catch_up(self.bot)  # now, so that no request has to begin the search
            forgotten = self.forgotten()
            release = open_release(self.workspace)
            if self.problem and release == self.failed and time.monotonic() < self.retry_at:
                self.withheld = forgotten != self.obeyed
                return
            if release.files != self.bot.assets.files or release.blocked_since() != self.blocked:
                self.switch_to(release)
            self.problem, self.failed, self.withheld = None, None, False
            if not (forgotten and forgotten.pending):
                self.obeyed = forgotten
        except Exception as error:  # whatever is wrong with the new release, the old one serves
            self.withheld |= forgotten != self.obeyed
            problem = str(error) if isinstance(error, UserError) else repr(error)
            if problem != self.problem:
                serving = "nothing" if self.withheld else f"the old release {self.bot.release}"
                log.warning("Serving %s. %s", serving, problem)
            self.problem = problem

    def switch_to(self, release: Release) -> None:
        self.failed, self.retry_at = release, time.monotonic() + RETRY_SECONDS
        blocked, old = release.blocked_since(), weakref.ref(self.bot)
        self.bot = warmed(release)
        self.blocked, self.replaced = blocked, old
        log.info("Now serving release %s.", release.id)


def return_memory() -> None:
    """Arrow and glibc keep freed memory to themselves, which a next release may never use."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def warmed(release: Release) -> Bot:
    """A bot that needs its folder no more: `forget` and `gc` remove old ones."""
    # In a thread that ends. While a second thread keeps an OpenMP team, every team sleeps between
    # operations, and replies take up to twice as long.
    with ThreadPoolExecutor(1, "load") as thread:
        return thread.submit(load_whole, release).result()


def load_whole(release: Release) -> Bot:
    bot = Bot.of(release.verified())
    # A stored question and a new one, with and without a history, take different paths.
    queries = [bot.assets.corpus.value("context", 0)[:200], "你好，今天过得怎么样？"]
    for system in bot.systems:
        bot.reply_many(queries, [[], ["在吗", "在"]], system)
        [*bot.small_talk(bot.system(system)[1], queries, [[], []])]  # which triage may have spared
    return bot.with_llm()  # only now, so that warming asks no language model
