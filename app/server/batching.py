"""Answer concurrent requests together.

Nothing waits for a batch to fill: a batch is whatever arrived while the last one was computed.
"""

import asyncio
import logging
import traceback
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ...chat.bot import Bot
from ...chat.llm.drafts import Draft
from ...chat.query import checked_query, recent
from ...chat.turn import Reply
from ...storage.errors import UserError
from .errors import ApiError, explain
from .live import Live
from .metrics import Metrics

MAX_BATCH = 64

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    query: str
    history: Sequence[str]
    system: str | None
    result: "asyncio.Future[Reply | Draft | ApiError]"


class Batcher:
    def __init__(self, live: Live, metrics: Metrics, capacity: int) -> None:
        self.live = live
        self.metrics = metrics
        self.queue: asyncio.Queue[Job] = asyncio.Queue(capacity)
        metrics.waiting.set_function(self.queue.qsize)

    async def ask(self, query: str, history: Sequence[str], system: str | None) -> Reply:
        job = Job(checked_query(query), recent(history), system, asyncio.Future())
        if self.queue.full():
            message = "Too many requests are waiting. Try again in a moment."
            raise ApiError(429, message, "queue_full", headers={"Retry-After": "1"})
        self.queue.put_nowait(job)
        if isinstance(result := await job.result, ApiError):
            raise result
        # Each request waits for a language model by itself, so the queue moves on meanwhile.
        return await result.finish() if isinstance(result, Draft) else result

    async def work(self) -> None:
        loop = asyncio.get_running_loop()
        # Always the same thread: each one that runs torch keeps its own pool and buffers.
        with ThreadPoolExecutor(1, "bot") as thread:
            while True:
                jobs = [await self.queue.get()]
                while len(jobs) < MAX_BATCH and not self.queue.empty():
                    jobs.append(self.queue.get_nowait())
                for system in dict.fromkeys(job.system for job in jobs):
                    batch = [job for job in jobs if job.system == system]
                    self.metrics.batch_size.observe(len(batch))
                    results = await loop.run_in_executor(thread, answer, self.live.bot, batch)
                    for job, result in zip(batch, results, strict=True):
                        if not job.result.cancelled():
                            job.result.set_result(result)


def answer(bot: Bot, jobs: Sequence[Job]) -> Sequence[Reply | Draft | ApiError]:
    try:
        ask = bot.drafts if bot.asks_llm(jobs[0].system) else bot.reply_many
        return ask([j.query for j in jobs], [j.history for j in jobs], jobs[0].system)
    except Exception as error:
        if len(jobs) > 1:  # one request's failure is not the others'
            return [answer(bot, [job])[0] for job in jobs]
        if not isinstance(error, UserError):
            # Without the exception's own text, which may quote the user.
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error("A reply failed with %s:\n%s", type(error).__name__, frames)
        return [explain(error)]
