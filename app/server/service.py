"""What the endpoints share: the live bot, its queue and its metrics."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from threading import Event, Thread
from typing import Annotated

from fastapi import Depends, FastAPI, Request

from ...chat.turn import Reply
from ...storage.workspace import Workspace
from .batching import Batcher
from .errors import ApiError
from .live import Live
from .metrics import Metrics
from .records import MissedKeeper, print_line


class Service:
    def __init__(
        self, workspace: Workspace, queue: int, log_messages: bool, missed_days: float | None
    ) -> None:
        self.live = Live(workspace)
        self.metrics = Metrics()
        self.batcher = Batcher(self.live, self.metrics, queue)
        self.log_messages = log_messages
        self.missed = MissedKeeper(workspace, missed_days)

    @asynccontextmanager
    async def running(self, app: FastAPI) -> AsyncIterator[None]:
        stop = Event()
        follower = Thread(target=self.live.follow, args=[stop], name="live", daemon=True)
        follower.start()
        tasks = [*map(asyncio.create_task, (self.batcher.work(), self.missed.keep_pruned()))]
        try:
            yield
        finally:
            stop.set()
            for task in tasks:
                task.cancel()
            await asyncio.to_thread(self.missed.thread.shutdown)
            await asyncio.to_thread(follower.join)

    def check_ready(self) -> None:
        if self.live.withheld:
            message = "No release may answer since `forget`. Build one with `huiying run`."
            raise ApiError(503, message)

    def known_system(self, name: str, param: str) -> str:
        if name.lower() not in (systems := self.live.bot.systems):
            message = f"There is no {param} '{name[:60]}'. Choose from {', '.join(systems)}."
            raise ApiError(404, message, "model_not_found", param)
        return name.lower()

    async def reply(
        self, query: str, history: Sequence[str], system: str | None, param: str
    ) -> Reply:
        """`param` is the request's word for the system."""
        self.check_ready()
        known = self.known_system(system, param) if system else None
        reply = await self.batcher.ask(query, history, known)
        self.metrics.count(reply)
        if self.log_messages:
            print_line(reply)
        await self.missed.keep(reply)
        return reply


async def service_of(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(service_of)]
