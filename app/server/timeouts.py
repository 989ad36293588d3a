"""Close a connection whose request is never finished. Uvicorn has no setting for that.

This is the only code that relies on the inside of uvicorn's protocol class.
"""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from .errors import ApiError

REQUEST_SECONDS = 30  # from a request's first byte to its last, however it trickles in


class TimedProtocol(H11Protocol):
    """HTTP/1.1 with a deadline on receiving each request, and none on answering it."""

    timer: asyncio.TimerHandle | None = None
    phase = ""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.watch()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self.watch()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self.watch()  # the start of another request may be waiting

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self.timer:
            self.timer.cancel()

    def current_phase(self) -> str:
        if self.conn.their_state is h11.IDLE:
            return "receiving" if self.conn.trailing_data[0] else "idle"
        return "receiving" if self.conn.their_state is h11.SEND_BODY else "answering"

    def watch(self) -> None:
        """Start the clock when the phase changes. More bytes of a request do not restart it."""
        if (phase := self.current_phase()) == self.phase:
            return
        self.phase = phase
        if self.timer:
            self.timer.cancel()
        if phase == "receiving":
            self.timer = self.loop.call_later(REQUEST_SECONDS, self.time_out)
        elif phase == "idle":
            # Uvicorn's own timer misses a new connection, and one whose body came after the reply.
            seconds = self.timeout_keep_alive if self.cycle else REQUEST_SECONDS
            self.timer = self.loop.call_later(seconds, self.transport.close)

    def time_out(self) -> None:
        if self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):  # no reply has begun
            self.transport.write(timeout_response())
        self.transport.close()


def timeout_response() -> bytes:
    message = f"The request did not arrive whole within {REQUEST_SECONDS} seconds. Send it again."
    body = bytes(ApiError(408, message, "request_timeout").response().body)
    head = (
        "HTTP/1.1 408 Request Timeout\r\nconnection: close\r\n"
        f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
    )
    return head.encode() + body
