"""Run stages as Prefect tasks, each submitted with the futures of those that it needs."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from queue import SimpleQueue
from threading import Thread
from typing import Any

import httpx
from prefect import Task, allow_failure, get_client, task
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import ObjectNotFound, Pause
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed, State

from ..pipeline.graph import Stage
from ..pipeline.runtime.cores import lower_priority
from ..pipeline.runtime.driver import Driver
from ..pipeline.runtime.overlap import lanes
from ..pipeline.runtime.run import Result
from ..storage.errors import TransientError, UserError, disk_error
from .artifacts import Summary
from .cluster import on_cluster
from .redact import cause_of

RETRY_SECONDS = [10.0, 120.0]
LOOK_SECONDS = 5  # between looks at the server while stages run
STATE_NAMES = {"ran": "Completed", "cached": "Cached", "skipped": "Skipped"}


class Tasks:
    """The tasks of one flow run. Prefect sees their states, but never their errors."""

    def __init__(self, driver: Driver, retry: bool, deployed: bool) -> None:
        self.driver = driver
        self.retry = retry
        self.deployed = deployed  # a worker started it, in a process group of its own
        self.summary = Summary(driver.record)
        self.futures: dict[str, Any] = {}  # Prefect's, each around one of a thread pool
        self.errors: dict[str, BaseException] = {}
        self.cancelled: Future[Any] = Future()
        self.lanes: SimpleQueue[Mapping[str, str]] = SimpleQueue()
        self.looked = time.monotonic()

    def run(self, stages: Sequence[Stage]) -> None:
        """Submit these stages as there is room, until one fails. Then raise its error."""
        settings = self.driver.run.settings
        if self.deployed:
            lower_priority(settings.operations.niceness)
        self.lanes = SimpleQueue()
        for lane in (room := lanes(settings)):
            self.lanes.put(lane)
        submitted: list[str] = []
        try:
            for stage in stages:
                self.wait_until(unfinished=len(room) - 1)
                if self.failures(submitted):
                    break
                self.obey_the_ui()
                self.futures[stage.name] = self.as_task(stage).submit(
                    **{need: self.futures[need] for need in stage.needs},
                    wait_for=[allow_failure(self.futures[name]) for name in stage.after],
                )
                submitted.append(stage.name)
            self.wait_until(unfinished=0)
            failures = self.failures(submitted)
        except (Pause, Exception) as error:
            wait(self.unfinished())  # no stage may go on once the workspace is let go
            if isinstance(error, Pause):
                self.driver.record.end("paused", "Resume it in Prefect's UI.")
            raise
        if failures:
            raise failures[0]

    def as_task(self, stage: Stage) -> Task[..., Any]:
        # The output folder is the only cache: Prefect's own would say Cached after it was deleted.
        @task(
            name=stage.name,
            task_run_name=stage.name,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_SECONDS),
            retry_delay_seconds=RETRY_SECONDS,
            retry_condition_fn=lambda *_: self.retry and is_transient(self.errors[stage.name]),
        )
        def run_stage(**upstream: Result) -> State:
            # In a thread of its own, which a cancelled task need not wait for.
            done: Future[Result] = Future()
            Thread(target=self.work, args=[stage, upstream, done], daemon=True).start()
            wait([done, self.cancelled], return_when=FIRST_COMPLETED)
            if self.cancelled.done():
                return Cancelled()
            if error := done.exception():
                self.errors[stage.name] = error
                return Failed(message=cause_of(error))
            return Completed(name=STATE_NAMES[done.result().state], data=done.result())

        return run_stage

    def work(self, stage: Stage, upstream: Mapping[str, Result], done: Future[Result]) -> None:
        lane = (free := self.lanes).get()
        try:
            done.set_result(self.driver.call(on_cluster(stage), upstream, lane))
        except BaseException as error:
            done.set_exception(error)
        free.put(lane)

    def unfinished(self) -> list[Future[Any]]:
        futures = (future.wrapped_future for future in self.futures.values())
        return [future for future in futures if not future.done()]

    def failures(self, names: Sequence[str]) -> list[BaseException]:
        futures = {name: self.futures[name].wrapped_future for name in names}
        return [
            self.errors[n] for n, one in futures.items() if one.done() and one.result().is_failed()
        ]

    def wait_until(self, unfinished: int) -> None:
        while len(waited := self.unfinished()) > unfinished:
            wait(waited, LOOK_SECONDS, FIRST_COMPLETED)
            if time.monotonic() - self.looked >= LOOK_SECONDS:
                self.summary.publish("Running.")
                self.obey_the_ui()
                self.looked = time.monotonic()

    def obey_the_ui(self) -> None:
        """Stop if the run was cancelled, deleted or paused there. No signal tells a command."""
        try:
            with get_client(sync_client=True) as client:
                state = client.read_flow_run(flow_run.id).state
        except httpx.HTTPError:  # `huiying up` will start the server again
            return
        except ObjectNotFound:
            state = Cancelled()
        if state and (state.is_cancelling() or state.is_cancelled()):
            raise KeyboardInterrupt
        if state and state.is_paused():
            raise Pause(state=state)

    def cancel(self) -> None:
        """End the unfinished tasks as Cancelled. Their stages run on until the process ends."""
        self.cancelled.set_result(None)
        wait(self.unfinished(), LOOK_SECONDS)


def is_transient(error: BaseException) -> bool:
    """Whether another try may help, as it may after a lost process but not after a mistake."""
    return isinstance(error, TransientError) or not isinstance(
        disk_error(error) or error, UserError
    )
