"""The flows that deployments name. Their parameters are those of `huiying run` and `refresh`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from prefect import flow
from prefect.states import State

from ..pipeline.graph import STAGES
from ..pipeline.runtime.request import Request
from ..settings.presets import Preset
from .drive import run_deployed

if TYPE_CHECKING:
    StageName = str
else:  # so that the UI's form offers them
    StageName = Literal[tuple(stage.name for stage in STAGES)]


@flow(name="full-pipeline", persist_result=False)
def full_pipeline(
    corpus: tuple[str, ...] = (),
    curated: tuple[str, ...] = (),
    preset: Preset | None = None,
    overrides: tuple[str, ...] = (),
    until: StageName | None = None,
    force: tuple[StageName, ...] = (),
    workspace: str | None = None,
    experiment: bool = False,
    seeds: int = 1,
) -> State:
    """Crawl, clean, train, index, release, evaluate and promote.

    Args:
        corpus: Corpus files, folders or URLs. With none, those of the live release.
        curated: Files of answers that are served verbatim. With none, those of the live release.
        preset: With none, that of the live release.
        overrides: Settings, each as section.key=value, on top of the live release's.
        until: The last stage to run.
        force: Stages to run even if they are cached.
        workspace: By default the one that `huiying up` was started on.
        experiment: Train and compare the baselines too, and promote nothing.
        seeds: How many times an experiment trains each network.
    """
    request = Request(workspace, corpus, curated, preset, overrides, until, force)
    return run_deployed(replace(request, experiment=experiment, seeds=seeds))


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
        corpus: Corpus files, folders or URLs. With none, those of the live release.
        curated: Files of answers that are served verbatim. With none, those of the live release.
        overrides: Settings, each as section.key=value, on top of the live release's.
        crawl: Crawl first.
        workspace: By default the one that `huiying up` was started on.
    """
    return run_deployed(
        Request(workspace, corpus, curated, overrides=overrides, refresh=True, crawl=crawl)
    )
