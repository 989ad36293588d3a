import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from ...storage.errors import UserError
from ...storage.workspace import Workspace
from .options import SetOption, WorkspaceOption

if TYPE_CHECKING:
    from ...pipeline.runtime.run import Progress
    from ...settings import Settings

CheckOption = Annotated[
    bool,
    typer.Option("--check", help="Try the cookie and each endpoint once, and store nothing."),
]


def crawl(
    check: CheckOption = False, workspace: WorkspaceOption = None, overrides: SetOption = None
) -> None:
    """Crawl the targets in the settings. The cookie comes from WEIBO_COOKIE."""
    from ...pipeline.corpus import crawl as stage
    from ...pipeline.runtime.run import Run
    from ...settings import load_settings

    settings = load_settings(overrides or ())
    if check:
        check_site(settings)
        return
    if not settings.crawl.has_targets:
        raise UserError(stage.NO_TARGETS)
    stage.check_targets(settings)
    place = Workspace.at(workspace)
    try:
        with place.writing("huiying crawl"), shown("crawl") as progress:
            result = stage.crawl(Run(place, settings, progress=progress))
    except stage.CrawlStoppedError as error:
        print(error.result.summary, flush=True)
        raise
    print(result.summary)


@contextmanager
def shown(name: str) -> Iterator["Progress"]:
    from ...pipeline.runtime.progress import Console

    console, started, state = Console(), time.monotonic(), "failed"
    try:
        yield console.progress(name)
        state = "ran"
    finally:
        console.finished(name, state, time.monotonic() - started, "")


def check_site(settings: "Settings") -> None:
    from ...crawler.process import run_crawler

    with shown("check") as progress:
        report = run_crawler(settings.crawl, None, progress)
    for endpoint, result in report["endpoints"].items():
        print(f"{endpoint:14}{result}", flush=True)
    bad = [name for name, result in report["endpoints"].items() if not result.startswith("ok")]
    if report["failure"] or bad:
        raise UserError(report["failure"] or f"The check did not pass for: {', '.join(bad)}.")
    print("The cookie works, and every endpoint has the expected shape.")
