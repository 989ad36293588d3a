"""Prefect's record of a workspace's flow runs: missed ones, orphaned ones and finished ones.

Deployments have no concurrency limit. A killed run leaks Prefect's slot, but never the
workspace's lock, so that lock alone makes runs wait.
"""

import os
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar
from uuid import UUID

from filelock import FileLock
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun, TaskRun
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.states import Cancelled, Crashed

from ...storage.workspace import Workspace, is_locked
from .home import tag_of

T = TypeVar("T")

FLOWS = FlowFilter.model_validate({"name": {"any_": ["full-pipeline", "refresh"]}})
ENDED = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
STARTING = timedelta(minutes=5)  # the longest that a worker takes to start a run's process
SUPERSEDED = "A later run of this schedule is due, and does the same work."


def client_of(settings: Mapping[str, str]) -> SyncPrefectClient:
    return SyncPrefectClient(
        settings["PREFECT_API_URL"],
        auth_string=settings.get("PREFECT_API_AUTH_STRING"),
        api_key=settings.get("PREFECT_API_KEY"),
    )


class Runs:
    """This workspace's runs alone, since a joined server has others too."""

    def __init__(self, client: SyncPrefectClient, workspace: Workspace) -> None:
        self.client = client
        self.workspace = workspace

    def every(self, read: Callable[..., list[T]], **criteria: Any) -> list[T]:
        """All that a client's method lists for the runs that meet these criteria, page by page."""
        ours = FlowRunFilter.model_validate({"tags": {"all_": [tag_of(self.workspace)]}} | criteria)
        found: list[T] = []
        while page := read(flow_filter=FLOWS, flow_run_filter=ours, offset=len(found)):
            found += page
        return found

    def in_states(self, *types: str, **criteria: Any) -> list[FlowRun]:
        return self.every(self.client.read_flow_runs, state={"type": {"any_": types}}, **criteria)

    def tasks(self, run: UUID) -> list[TaskRun]:
        return self.every(self.client.read_task_runs, id={"any_": [run]})

    def drop_missed(self) -> None:
        """Of a deployment's overdue runs, keep the latest."""
        overdue = self.in_states("SCHEDULED", expected_start_time={"before_": datetime.now(UTC)})
        timed = sorted((run for run in overdue if run.auto_scheduled), key=due_at)
        latest = {run.deployment_id: run.id for run in timed}
        for run in timed:
            if run.id != latest[run.deployment_id]:
                self.client.set_flow_run_state(run.id, Cancelled(message=SUPERSEDED), force=True)

    def is_superseded(self, run: FlowRun) -> bool:
        """Whether a later run of its schedule is due, or has done its work."""
        since = {"after_": due_at(run) + timedelta(seconds=1), "before_": datetime.now(UTC)}
        later = self.in_states(
            *("SCHEDULED", "PENDING", "RUNNING", "COMPLETED"),
            deployment_id={"any_": [run.deployment_id]},
            expected_start_time=since,
        )
        return any(one.auto_scheduled for one in later)

    def orphans(self, has_worker: bool = False) -> list[FlowRun]:
        """Runs that Prefect believes to be under way, and that have no process."""

        def has_process(run: FlowRun) -> bool:
            assert run.state
            starting = run.state.is_pending() and datetime.now(UTC) - run.state.timestamp < STARTING
            return (has_worker and starting) or is_locked(life_sign(self.workspace, run.id))

        active = self.in_states("PENDING", "RUNNING", "CANCELLING")
        return [run for run in active if not has_process(run)]

    def close(self, orphans: Sequence[FlowRun], stopped: bool = False) -> None:
        """End these runs and their tasks, as Cancelled if someone stopped them, else as Crashed."""
        cause = "`huiying up` was stopped" if stopped else "Its process ended"
        message = f"{cause} before this run had. The next run goes on from there."
        for run in orphans:
            state = Cancelled if stopped or run.state_type == "CANCELLING" else Crashed
            for task in self.tasks(run.id):
                if task.state_type not in ENDED:
                    self.client.set_task_run_state(task.id, state(message=message), force=True)
            self.client.set_flow_run_state(run.id, state(message=message), force=True)
            remove_life_sign(self.workspace, run.id)

    def kill_deployed(self) -> None:
        """End the runs that outlived their worker. Each is in a process group of its own."""
        for note in self.workspace.prefect.glob("runs/*.group"):
            with suppress(OSError, ValueError):
                if is_locked(note.with_suffix(".lock")):  # so the number is not a reused one
                    os.killpg(int(note.read_text()), signal.SIGKILL)
                    FileLock(note.with_suffix(".lock")).acquire(timeout=5).lock.release()


def due_at(run: FlowRun) -> datetime:
    assert run.expected_start_time
    return run.expected_start_time


def life_sign(workspace: Workspace, run: UUID) -> Path:
    return workspace.prefect / "runs" / f"{run}.lock"


def remove_life_sign(workspace: Workspace, run: UUID) -> None:
    for suffix in (".group", ".lock"):
        life_sign(workspace, run).with_suffix(suffix).unlink(missing_ok=True)


@contextmanager
def alive(workspace: Workspace, run: UUID, deployed: bool) -> Iterator[None]:
    """Show `huiying up` that this run has a process and, if a worker started it, which."""
    lock = life_sign(workspace, run)
    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):
        try:
            with suppress(OSError):
                lock.with_suffix(".group").write_text(str(os.getpgrp()) if deployed else "")
            yield
        finally:
            remove_life_sign(workspace, run)
