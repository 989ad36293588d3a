"""The flows. Their parameters are the options of `huiying run` and `huiying refresh`."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import httpx
from prefect import flow, get_run_logger
from prefect.context import FlowRunContext
from prefect.states import Completed, Failed, State

from ..pipeline.releasing.promote import Verdict
from ..pipeline.runtime.driver import Driver
from ..pipeline.runtime.request import Request, Stage, Starter
from ..settings.presets import Preset
from ..storage.errors import UserError
from ..storage.workspace import Workspace
from .server import runs
from .server.process import api_client
from .tasks import as_task

LOOK_SECONDS = 10  # between looks for a later run, while waiting


class SupersededError(Exception):
    pass


@flow(name="full-pipeline", persist_result=False)
def full_pipeline(
    corpus: tuple[str, ...] = (),
    curated: tuple[str, ...] = (),
    preset: Preset | None = None,
    overrides: tuple[str, ...] = (),
    until: Stage | None = None,
    force: tuple[Stage, ...] = (),
    workspace: str | None = None,
    experiment: bool = False,
) -> State:
    """Crawl, clean, train, index, release, evaluate and promote.

    Args:
        corpus: Corpus files, folders or URLs. With none, those of the last run.
        curated: Files of answers that are served verbatim. With none, those of the last run.
        preset: With none, that of the last run that was started by hand.
        overrides: Settings, each as section.key=value, on top of that run's.
        until: The last stage to run.
        force: Stages to run even if they are cached.
        workspace: By default the one that `huiying up` was started on.
        experiment: Train and compare the baselines too, and promote nothing.
    """
    return drive(
        Request(workspace, corpus, curated, preset, overrides, until, force, experiment=experiment)
    )


@flow(name="refresh", persist_result=False)
def refresh(
    corpus: tuple[str, ...] = (),
    curated: tuple[str, ...] = (),
    overrides: tuple[str, ...] = (),
    crawl: bool = False,
    workspace: str | None = None,
) -> State:
    """Give the live bot new and changed pairs, without training.

    Args:
        corpus: Corpus files, folders or URLs. With none, those of the last run.
        curated: Files of answers that are served verbatim. With none, those of the last run.
        overrides: Settings, each as section.key=value, on top of the last hand-started run's.
        crawl: Crawl first.
        workspace: By default the one that `huiying up` was started on.
    """
    return drive(
        Request(workspace, corpus, curated, overrides=overrides, refresh=True, crawl=crawl)
    )


def drive(request: Request) -> State:
    """From a deployment, a run waits its turn and retries. At a terminal, it says what is wrong."""
    context = FlowRunContext.get()
    assert context and context.flow_run
    run, deployed = context.flow_run, bool(context.flow_run.deployment_id)
    starter: Starter = "schedule" if run.auto_scheduled else "deployment" if deployed else "command"
    queue = Queue(run)
    try:
        with runs.alive(Workspace.at(), str(run.id), deployed):
            queue.give_way()
            driver = Driver(
                replace(request, starter=starter),
                partial(as_task, retry=deployed),
                queue.wait if deployed else None,
            )
            if repeated := driver.request.repeated():
                get_run_logger().info("As last chosen by hand: %s", ", ".join(repeated))
            verdict = driver.go().get("promote")
    except SupersededError:
        return Completed(name="Skipped", message=runs.SUPERSEDED)
    except UserError as error:
        return Failed(message=str(error), data=error)
    outcome = verdict.outcome if isinstance(verdict, Verdict) else None
    idle = driver.idle or (outcome == "Unchanged" and run.auto_scheduled)
    name = "Skipped" if idle else "Rejected" if outcome == "Rejected" else "Completed"
    return Completed(name=name, message=driver.summary() or None)


class Queue:
    """A scheduled run gives way to a later one of its deployment, so that no queue builds up."""

    def __init__(self, run: Any) -> None:
        self.run = run
        self.holder = ""
        self.looked = time.monotonic()

    def give_way(self) -> None:
        self.looked, run = time.monotonic(), self.run
        if run.auto_scheduled:
            with suppress(httpx.HTTPError), api_client(os.environ, Workspace.at()) as api:
                if runs.is_superseded(api, str(run.deployment_id), run.expected_start_time):
                    raise SupersededError

    def wait(self, holder: str) -> None:
        if holder != self.holder:
            self.holder = holder
            get_run_logger().info("Waiting: the workspace is in use by %s.", holder)
        if time.monotonic() - self.looked >= LOOK_SECONDS:
            self.give_way()
