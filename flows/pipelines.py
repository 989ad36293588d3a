"""The flows. Their parameters are the options of `huiying run`."""

from prefect import flow
from prefect.states import Completed, Failed, State

from ..pipeline.driver import Driver
from ..pipeline.request import Request, Stage
from ..settings.presets import Preset
from ..storage.errors import UserError
from .tasks import as_task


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
        preset: By default `standard`, or `demo` for a small corpus.
        overrides: Settings, each as section.key=value.
        until: The last stage to run.
        force: Stages to run even if they are cached.
        workspace: By default the one that `huiying up` was started on.
        experiment: Train and compare the baselines too, and promote nothing.
    """
    request = Request(
        workspace, corpus, curated, preset, overrides, until, force, False, experiment
    )
    try:
        results = Driver(request, as_task).go()
    except UserError as error:
        return Failed(message=str(error), data=error)
    return Completed(message=list(results.values())[-1].summary or None)
