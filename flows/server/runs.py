"""Prefect's record of flow runs: missed ones, orphaned ones, and what they have published.

Deployments have no concurrency limit. A killed run leaks Prefect's slot, but never the
workspace's lock, so that lock alone makes runs wait.
"""

import os
import signal
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import httpx
from filelock import FileLock

from ...storage import cache
from ...storage.errors import UserError
from ...storage.files import read_json_or
from ...storage.workspace import Workspace, is_locked
from . import database
from .process import Api, api_client, joined_file, running_settings

FLOWS = ["full-pipeline", "refresh"]
PAGE = 200  # the most that the API returns at once
STARTING = timedelta(minutes=5)  # the longest that a worker takes to start a run's process
SUPERSEDED = "A later run of this schedule is due, and does the same work."
FLUSH_SECONDS = 11  # twice as long as a server holds events before it writes them


def every(api: Api, kind: str, **filters: Any) -> list[dict[str, Any]]:
    """Of this workspace's runs alone, since a joined server has others too."""
    filters["flow_runs"] = filters.get("flow_runs", {}) | {"tags": {"all_": [api.tag]}}
    rows: list[dict[str, Any]] = []
    while True:
        body = {"flows": {"name": {"any_": FLOWS}}, "limit": PAGE, "offset": len(rows), **filters}
        page = api.post(f"/{kind}/filter", json=body).raise_for_status().json()
        rows += page
        if len(page) < PAGE:
            return rows


def in_states(api: Api, *types: str) -> list[dict[str, Any]]:
    return every(api, "flow_runs", flow_runs={"state": {"type": {"any_": types}}})


def end(api: Api, kind: str, run: dict[str, Any], state: str, message: str) -> None:
    body = {"state": {"type": state, "message": message}, "force": True}
    api.post(f"/{kind}/{run['id']}/set_state", json=body).raise_for_status()


def drop_missed(api: Api) -> None:
    """Of a deployment's overdue runs, keep the latest."""
    now, seen = datetime.now(UTC), set()
    timed = [run for run in in_states(api, "SCHEDULED") if run["auto_scheduled"]]
    for run in sorted(timed, key=due_at, reverse=True):
        if due_at(run) <= now:
            if run["deployment_id"] in seen:
                end(api, "flow_runs", run, "CANCELLED", SUPERSEDED)
            seen.add(run["deployment_id"])


def due_at(run: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(run["expected_start_time"])


def is_superseded(api: Api, deployment_id: str, due: datetime) -> bool:
    after, before = (time.isoformat() for time in (due + timedelta(seconds=1), datetime.now(UTC)))
    later = every(
        api,
        "flow_runs",
        deployments={"id": {"any_": [deployment_id]}},
        flow_runs={
            "expected_start_time": {"after_": after, "before_": before},
            "state": {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING", "COMPLETED"]}},
        },
    )
    return any(run["auto_scheduled"] for run in later)


def life_sign(workspace: Workspace, run_id: str) -> Path:
    return workspace.prefect / "runs" / f"{run_id}.lock"


@contextmanager
def alive(workspace: Workspace, run_id: str, deployed: bool) -> Iterator[None]:
    """Show `huiying up` that this run has a process and, if a worker started it, which."""
    lock = life_sign(workspace, run_id)
    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):
        try:
            with suppress(OSError):
                lock.with_suffix(".group").write_text(str(os.getpgrp()) if deployed else "")
            yield
        finally:
            lock.with_suffix(".group").unlink(missing_ok=True)
            lock.unlink(missing_ok=True)


def stop_deployed(workspace: Workspace) -> None:
    """End the runs that outlived their worker. Each is in a process group of its own."""
    for note in workspace.prefect.glob("runs/*.group"):
        with suppress(OSError, ValueError):
            if is_locked(note.with_suffix(".lock")):  # so the number is not a reused one
                os.killpg(int(note.read_text()), signal.SIGKILL)
                FileLock(note.with_suffix(".lock")).acquire(timeout=5).lock.release()


def orphans(api: Api, workspace: Workspace, has_worker: bool) -> list[dict[str, Any]]:
    """Runs that Prefect believes to be under way, and that have no process."""

    def starting(run: dict[str, Any]) -> bool:
        age = datetime.now(UTC) - datetime.fromisoformat(run["state"]["timestamp"])
        return has_worker and run["state_type"] == "PENDING" and age < STARTING

    active = in_states(api, "PENDING", "RUNNING", "CANCELLING")
    return [r for r in active if not starting(r) and not is_locked(life_sign(workspace, r["id"]))]


def close(
    api: Api, workspace: Workspace, runs: Sequence[dict[str, Any]], stopped: bool = False
) -> None:
    cause = "`huiying up` was stopped" if stopped else "Its process ended"
    message = f"{cause} before this run had. The next run goes on from there."
    for run in runs:
        state = "CANCELLED" if stopped or run["state_type"] == "CANCELLING" else "CRASHED"
        unfinished = {"state": {"type": {"any_": ["PENDING", "RUNNING", "SCHEDULED"]}}}
        for task in every(
            api, "task_runs", flow_runs={"id": {"any_": [run["id"]]}}, task_runs=unfinished
        ):
            end(api, "task_runs", task, state, message)
        end(api, "flow_runs", run, state, message)
        for suffix in (".lock", ".group"):
            life_sign(workspace, run["id"]).with_suffix(suffix).unlink(missing_ok=True)


def purge(workspace: Workspace) -> None:
    """Delete all that runs have published or logged, since any of it may quote the corpus."""
    if running_settings(workspace):
        time.sleep(FLUSH_SECONDS)
    for log in workspace.prefect.glob("*.log"):
        log.write_bytes(b"")
    cache.remove(workspace.prefect / "storage")  # the errors of failed runs
    try:
        database.erase(workspace)
        if settings := read_json_or(joined_file(workspace), None):
            with api_client(settings, workspace) as api:
                purge_joined(api)
    except (sqlite3.Error, ConnectionError, httpx.HTTPError) as error:
        cause = str(error).partition("\n")[0]
        record = joined_file if isinstance(error, httpx.HTTPError) else database.used_file
        raise UserError(
            f"The text is gone from the bot, but not yet from Prefect's records ({cause}). Run "
            f"`huiying forget` again; if that server is gone for good, first delete "
            f"{record(workspace)}."
        ) from None


def purge_joined(api: Api) -> None:
    """A run's logs and task runs go with it."""
    for artifact in every(api, "artifacts"):
        api.delete(f"/artifacts/{artifact['id']}").raise_for_status()
    for run in in_states(api, "COMPLETED", "FAILED", "CRASHED", "CANCELLED"):
        api.delete(f"/flow_runs/{run['id']}").raise_for_status()
