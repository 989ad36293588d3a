"""The record of a run, which `huiying status` shows. It may quote the corpus."""

import traceback
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any

from ...storage.errors import UserError
from ...storage.files import write_json
from .run import Result


@dataclass
class StageRecord:
    name: str
    state: str = "not run"  # running, ran, cached, skipped, failed or cancelled
    seconds: float = 0
    share: float = 0  # of its work that is done, while it runs
    path: str | None = None
    summary: str = ""
    tables: Mapping[str, list[dict[str, Any]]] = field(default_factory=dict)


class RunRecord:
    """A run and its stages, saved to `last-run.json` from any thread until the run has ended."""

    def __init__(self, path: Path, kind: str, stages: Iterable[str]) -> None:
        self.path = path
        self.stages = {name: StageRecord(name) for name in stages}
        started = datetime.now(UTC).isoformat(timespec="seconds")
        self.about: dict[str, Any] = {"kind": kind, "started": started, "state": "running"}
        self.about |= {"preset": None, "device": None, "error": None, "summary": ""}
        self.lock = Lock()

    @property
    def state(self) -> str:
        return self.about["state"]

    @property
    def summary(self) -> str:
        return self.about["summary"]

    def stage_began(self, name: str, preset: str) -> None:
        self.stages[name] = StageRecord(name, "running")
        self.save(preset=preset)

    def stage_ended(self, name: str, state: str, seconds: float, result: Result) -> None:
        path = str(result.path) if result.path else None
        self.stages[name] = StageRecord(
            name, state, round(seconds, 2), 1, path, result.summary, result.tables
        )

    def end(self, state: str, summary: str = "", error: Exception | None = None) -> None:
        """Record the run as completed, skipped, rejected, failed, cancelled or paused."""
        for stage in self.stages.values():
            stage.state = state if stage.state == "running" else stage.state
        cause = error and (str(error) if isinstance(error, UserError) else traced(error))
        with suppress(OSError):  # a full disk must not hide the error that it caused
            self.save(state=state, summary=summary, error=cause)

    def save(self, **changes: Any) -> None:
        with self.lock:
            if self.state == "running":
                self.about |= changes
                stages = [asdict(stage) for stage in self.stages.values()]
                write_json(self.path, self.about | {"stages": stages})


def traced(error: Exception) -> str:
    return "".join(traceback.format_exception(error)).strip()
