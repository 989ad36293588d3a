"""What the server writes down of its conversations, which is nothing unless it is asked to."""

import asyncio
import json
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from ...chat.turn import Reply
from ...storage.errors import UserError
from ...storage.missed import MissedLog, timestamp
from ...storage.workspace import Workspace

PRUNE_SECONDS = 3600
MOST_WAITING = 1000  # entries. Any more are dropped, while the disk is that far behind.
WAIT_SECONDS = 0.1  # the longest that a reply waits for its entry

log = logging.getLogger(__name__)


def print_line(reply: Reply) -> None:
    """The line of `--log-messages`."""
    names = ("query", "system", "release", "source", "confidence")
    line = {"time": timestamp(), **{name: getattr(reply, name) for name in names}}
    print(json.dumps(line | {"reply": reply.text}, ensure_ascii=False), flush=True)


class MissedKeeper:
    """Writes the log of missed messages in a thread of its own. No failure reaches a client."""

    def __init__(self, workspace: Workspace, days: float | None) -> None:
        """With no `days`, nothing is added, but what an earlier server kept still expires."""
        self.missed, self.days = MissedLog(workspace), days
        self.thread = ThreadPoolExecutor(1, "missed")
        self.waiting: set[asyncio.Future[None]] = set()
        self.problem = ""

    async def keep(self, reply: Reply) -> None:
        if reply.source == "crisis":
            text = nearest = ""
        elif reply.source in ("suggestion", "fallback"):
            rows = (one.context for one in reply.candidates if one.source == "curated")
            text, nearest = reply.query, next(rows, "")
        else:
            return
        if self.days and len(self.waiting) < MOST_WAITING:
            written = self.start(partial(self.missed.add, reply.source, text, nearest, self.days))
            await asyncio.wait([written], timeout=WAIT_SECONDS)

    async def keep_pruned(self) -> None:
        while True:
            self.start(self.missed.prune)
            await asyncio.sleep(PRUNE_SECONDS)

    def start(self, change: Callable[[], object]) -> "asyncio.Future[None]":
        future = asyncio.wrap_future(self.thread.submit(self.attempt, change))
        self.waiting.add(future)
        future.add_done_callback(self.waiting.discard)
        return future

    def attempt(self, change: Callable[[], object]) -> None:
        """Make the change. A lasting problem is logged once."""
        try:
            change()
            self.problem = ""
        except (OSError, UserError) as error:
            if str(error) != self.problem:
                log.warning("Missed messages cannot be written. %s", error)
            self.problem = str(error)
