"""Run a stage as a Prefect task, and show its progress and results in the UI."""

import time
from dataclasses import replace
from typing import Any

from prefect import get_run_logger, task
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, Failed, State

from ..pipeline.driver import StageFunction
from ..pipeline.run import Progress, Result, Run
from ..storage.errors import UserError

PROGRESS_SECONDS = 10  # an update waits for the server


def as_task(stage: StageFunction, run: Run, inputs: dict[str, Result]) -> Result:
    name = stage.__name__

    # The output folder is the only cache: Prefect's own would say Cached after it was deleted.
    @task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)
    def body(upstream: list[Any]) -> State:
        try:
            result = stage(replace(run, progress=with_artifact(name, run.progress)), **inputs)
        except UserError as error:  # a message, not a traceback
            get_run_logger().error("%s", error)
            return Failed(message=str(error), data=error)
        if result.summary:
            get_run_logger().info("%s", result.summary)
        if result.state == "ran":
            publish(name, result)
        label = {"ran": "Completed", "cached": "Cached", "skipped": "Skipped"}[result.state]
        return Completed(name=label, message=result.summary or None, data=result)

    # The inputs are passed only so that the UI draws the arrows between stages.
    return body(list(inputs.values()), return_state=True).result()


def publish(stage: str, result: Result) -> None:
    for title, rows in result.tables.items():
        if rows:
            create_table_artifact(rows, key=artifact_key(stage, title), description=title)
    for title, page in result.pages.items():
        create_markdown_artifact(page, key=artifact_key(stage, title), description=title)


def artifact_key(stage: str, title: str) -> str:
    return f"{stage}-{title}".lower().replace(" ", "-").replace("_", "-")


def with_artifact(stage: str, progress: Progress) -> Progress:
    artifact: Any = None
    last = time.monotonic()

    def report(share: float, line: str) -> None:
        nonlocal artifact, last
        progress(share, line)
        if time.monotonic() - last < PROGRESS_SECONDS and not (artifact and share == 1):
            return
        last = time.monotonic()
        if artifact:
            update_progress_artifact(artifact, 100 * share, line)
        else:
            artifact = create_progress_artifact(100 * share, artifact_key(stage, "progress"), line)

    return report
