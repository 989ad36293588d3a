"""The body of every flow: wait for the workspace, run the graph, and tell Prefect how it ended."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

import httpx
from prefect import flow, get_client, get_run_logger, tags
from prefect.client.schemas import FlowRun
from prefect.context import FlowRunContext
from prefect.events.worker import EventsWorker
from prefect.exceptions import FailedRun, Pause, TerminationSignal
from prefect.logging.handlers import APILogWorker
from prefect.states import Cancelled, Completed, Failed, State

from ..pipeline.runtime.driver import Driver
from ..pipeline.runtime.progress import Console
from ..pipeline.runtime.request import Request, Starter
from ..storage.errors import UserError
from ..storage.releases import release_ids
from ..storage.workspace import Workspace
from .redact import cause_of, redact
from .server import runs
from .server.erase import typed_marker
from .server.home import tag_of
from .tasks import Tasks

LOOK_SECONDS = 10  # between looks for a later run, while waiting
CANCELLED = "Cancelled. The next run goes on from where this one stopped."
INTERRUPTED = 130  # the exit status after Ctrl-C


def drive(driver: Driver, waiting: Callable[[str], None] | None = None) -> State:
    """Run the graph in this flow run. One that is `waiting` for its turn also retries."""
    tasks = Tasks(driver, retry=waiting is not None, deployed=bool(this_run().deployment_id))
    with driver.writing(waiting):
        try:
            driver.build(tasks.run)
        except (KeyboardInterrupt, TerminationSignal):
            exit_cancelled(tasks)
        except Exception as error:
            tasks.summary.publish(f"**Failed.** {cause_of(error)}")
            raise
    name, known = driver.record.state.title(), [*release_ids(driver.run.workspace), *driver.stages]
    message = redact(driver.record.summary, known)
    tasks.summary.publish(f"**{name}.** {message}")
    return (Failed if name == "Rejected" else Completed)(name=name, message=message)


def run_deployed(request: Request) -> State:
    """Run a request for a worker: wait its turn, retry, and print nothing."""
    run = this_run()
    logging.getLogger("prefect.flow_runs").addFilter(is_news)
    try:
        with runs.alive(Workspace.at(), run.id, deployed=bool(run.deployment_id)):
            if request.corpus or request.curated or request.overrides or request.workspace:
                typed_marker(Workspace.at()).touch()
            queue = Queue(run)
            queue.give_way()
            starter: Starter = "schedule" if run.auto_scheduled else "deployment"
            driver = Driver(replace(request, starter=starter), Console(quiet=True))
            return drive(driver, queue.wait)
    except SupersededError:
        return Completed(name="Skipped", message=runs.SUPERSEDED)
    except Exception as error:  # Prefect would log and store it whole
        return Failed(message=cause_of(error))


def run_here(driver: Driver) -> None:
    """Run a command's request as a flow, without giving Prefect its files and settings."""
    request, errors = driver.request, []

    @flow(name="refresh" if request.refresh else "full-pipeline", persist_result=False)
    def from_command(preset: str | None, until: str | None, experiment: bool) -> State:
        try:
            with runs.alive(request.place, this_run().id, deployed=False):
                return drive(driver)
        except Exception as error:
            errors.append(error)
            return Failed(message=cause_of(error))

    try:
        with tags(tag_of(request.place)):
            from_command(request.preset, request.until, request.experiment, return_state=True)
    except Pause:
        raise UserError("The run was paused in Prefect's UI. Run the command again.") from None
    finally:
        send_what_is_left()
    if errors:
        raise errors[0]
    if driver.record.state == "rejected":
        raise UserError("The new release was rejected, so the live one has not changed.")


def is_news(line: logging.LogRecord) -> bool:
    """False for the traceback that Prefect logs when a flow returns Failed."""
    return not (line.exc_info and isinstance(line.exc_info[1], FailedRun))


def this_run() -> FlowRun:
    context = FlowRunContext.get()
    assert context and context.flow_run
    return context.flow_run


def send_what_is_left() -> None:
    """Send the logs and task states that wait for their batch, while the server is there."""
    APILogWorker.drain_all()
    EventsWorker.drain_all()


def exit_cancelled(tasks: Tasks) -> NoReturn:
    """End the process while it still holds the workspace, since no thread can be stopped.

    That is as safe as any kill: outputs appear whole or not at all, and child processes end too.
    """
    try:
        tasks.driver.console.say(CANCELLED)
        tasks.cancel()
        tasks.summary.publish(CANCELLED)
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(this_run().id, Cancelled(message=CANCELLED), force=True)
        send_what_is_left()
    finally:
        os._exit(INTERRUPTED)


class SupersededError(Exception):
    pass


class Queue:
    """A scheduled run gives way to a later one of its deployment, so that no queue builds up."""

    def __init__(self, run: FlowRun) -> None:
        self.run = run
        self.holder = ""
        self.looked = time.monotonic()

    def give_way(self) -> None:
        self.looked, run = time.monotonic(), self.run
        if run.auto_scheduled:
            with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
                if runs.Runs(client, Workspace.at()).is_superseded(run):
                    raise SupersededError

    def wait(self, holder: str) -> None:
        if holder != self.holder:
            self.holder = holder
            get_run_logger().info("Waiting: the workspace is in use by %s.", holder)
        if time.monotonic() - self.looked >= LOOK_SECONDS:
            self.give_way()
