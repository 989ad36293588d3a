"""Run a stage as a Prefect task."""

from dataclasses import replace
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, Failed, State

from ..pipeline.corpus.crawl import CrawlStoppedError
from ..pipeline.runtime.driver import StageFunction
from ..pipeline.runtime.run import Result, Run
from ..storage.errors import TransientError, UserError, disk_error
from .artifacts import ProgressBar, publish
from .cluster import check_cluster, with_cluster

RETRY_SECONDS = [10.0, 120.0]


def is_transient(error: Any) -> bool:
    """A killed process or a lost connection may not happen again. A user's mistake will."""
    return isinstance(error, TransientError) or not isinstance(error, UserError)


def as_task(stage: StageFunction, run: Run, inputs: dict[str, Result], retry: bool) -> Result:
    name = stage.__name__

    # The output folder is the only cache: Prefect's own would say Cached after it was deleted.
    @task(
        name=name,
        task_run_name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_SECONDS) * retry,
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=lambda task, task_run, state: is_transient(state.data),
    )
    def body(upstream: list[Any]) -> State:
        progress = ProgressBar(name, run.progress)
        try:
            if name == "read":  # after the crawl, which a cluster that is down must not stop
                check_cluster(run)
            result = stage(with_cluster(replace(run, progress=progress)), **inputs)
        except (UserError, OSError) as error:  # a message, not a traceback
            if not (known := error if isinstance(error, UserError) else disk_error(error)):
                raise
            if isinstance(known, CrawlStoppedError):
                publish(name, known.result)
            get_run_logger().error("%s", known)
            return Failed(message=str(known), data=known)
        progress.finish()
        if result.summary:
            get_run_logger().info("%s", result.summary)
        if result.state == "ran":
            publish(name, result)
        label = {"ran": "Completed", "cached": "Cached", "skipped": "Skipped"}[result.state]
        return Completed(name=label, message=result.summary or None, data=result)

    # The inputs are passed only so that the UI draws the arrows between stages.
    state: State[Any] = body(list(inputs.values()), return_state=True)
    return state.result()
