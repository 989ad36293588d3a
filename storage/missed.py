"""The messages that the bot could not answer, as `huiying serve --keep-missed` keeps them.

A server, `huiying missed`, `gc` and `forget` may all be at the file, so each change holds a lock.
`forget` saves its hashes before it takes that lock, and a writer reads them under it. So no
forgotten text is added after the rest has gone.
"""

import json
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .files import atomic
from .forgotten import Forgotten
from .workspace import Workspace

MAX_BYTES = 2 * 2**20  # about 10,000 messages
KEPT_BYTES = MAX_BYTES * 3 // 4  # the newest, once the file is full
LOCK_SECONDS = 30


@dataclass(frozen=True)
class Miss:
    time: str
    expires: str
    source: str  # suggestion, fallback or crisis
    text: str  # empty for a crisis
    nearest: str  # the curated question, if any was weighed

    def is_forgotten(self, forgotten: Forgotten) -> bool:
        return any(map(forgotten.holds, filter(None, (self.text, self.nearest))))

    def as_line(self) -> bytes:
        return json.dumps(asdict(self), ensure_ascii=False).encode() + b"\n"


def timestamp(days_ahead: float = 0) -> str:
    """In UTC, so that timestamps sort as text."""
    return (datetime.now(UTC) + timedelta(days_ahead)).isoformat(timespec="seconds")


@dataclass(frozen=True)
class MissedLog:
    workspace: Workspace

    @property
    def lock_file(self) -> Path:
        return self.workspace.missed.with_suffix(".lock")

    def add(self, source: str, message: str, nearest: str, days: float) -> None:
        """Keep a message for so many days, without its personal data, unless it is forgotten."""
        from ..text.normalize import quotable  # slow to import

        # Never shortened, or `forget` could not find it by the whole message.
        miss = Miss(timestamp(), timestamp(days), source, quotable(message), nearest)
        with self.locked():
            forgotten = Forgotten.read(self.workspace)
            if miss.is_forgotten(forgotten) or forgotten.holds(message):
                return
            with self.workspace.missed.open("ab") as log:
                log.write(miss.as_line())
                is_full = log.tell() > MAX_BYTES
            if is_full:
                lines = b"".join(miss.as_line() for miss in self.read())
                self.write(lines[-KEPT_BYTES:].partition(b"\n")[2])

    def read(self) -> list[Miss]:
        """The entries that have not expired, oldest first. A torn line is passed over."""
        misses, now = [], timestamp()
        for line in self.content().splitlines():
            with suppress(ValueError, TypeError):
                miss = Miss(**json.loads(line))
                misses += [miss] if miss.expires > now else []
        return misses

    def prune(self) -> list[Miss]:
        """Delete the entries that are expired, forgotten or torn, and return the rest."""
        if not (self.workspace.missed.exists() or self.lock_file.exists()):
            return []
        with self.locked():
            forgotten = Forgotten.read(self.workspace)
            misses = [miss for miss in self.read() if not miss.is_forgotten(forgotten)]
            if (lines := b"".join(map(Miss.as_line, misses))) != self.content():
                self.write(lines)
        return misses

    def content(self) -> bytes:
        with suppress(FileNotFoundError):
            return self.workspace.missed.read_bytes()
        return b""

    def write(self, lines: bytes) -> None:
        with atomic(self.workspace.missed) as scratch:
            scratch.write_bytes(lines)

    def locked(self) -> AbstractContextManager:
        from filelock import FileLock

        return FileLock(self.lock_file, timeout=LOCK_SECONDS)
