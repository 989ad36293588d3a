"""Prometheus metrics. No label holds anything that a client wrote."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector
from prometheus_client.exposition import generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...chat.turn import Reply
from .live import Live


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "huiying_requests", "HTTP requests.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "huiying_request_seconds", "Time to respond.", ["route"], registry=registry
        )
        self.replies = Counter(
            "huiying_replies", "Replies given.", ["system", "source"], registry=registry
        )
        self.confidence = Histogram(
            "huiying_confidence",
            "Confidence of the replies that have one.",
            buckets=[tenth / 10 for tenth in range(1, 11)],
            registry=registry,
        )
        self.batch_size = Histogram(
            "huiying_batch_size",
            "Queries answered together.",
            buckets=[2**power for power in range(7)],
            registry=registry,
        )
        self.waiting = Gauge("huiying_waiting", "Requests in the queue.", registry=registry)
        self.release = Info("huiying_release", "The release being served.", registry=registry)
        self.stale = Gauge(
            "huiying_stale", "1 while the live release cannot be loaded.", registry=registry
        )

    def count(self, reply: Reply) -> None:
        self.replies.labels(reply.system, reply.source).inc()
        if reply.confidence is not None:
            self.confidence.observe(reply.confidence)

    def exposition(self, live: Live) -> bytes:
        self.release.info({"release": live.bot.release})
        self.stale.set(live.problem is not None)
        return generate_latest(self.registry)


class Measured:
    """Middleware that counts and times every response, refusals included."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app = app
        self.metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def measured(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self.metrics.requests.labels(route, message["status"]).inc()
                self.metrics.seconds.labels(route).observe(time.perf_counter() - started)
            await send(message)

        await self.app(scope, receive, measured)
