"""What a stage shows in the UI. The stage goes on even if the server does not take it."""

import base64
import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from prefect import get_run_logger
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.exceptions import PrefectException

from ..pipeline.runtime.run import Progress, Result

PROGRESS_SECONDS = 10  # an update waits for the server
CURVE = "learning curve"


@contextmanager
def best_effort() -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, PrefectException) as error:
        get_run_logger().warning("The server did not take an artifact: %r", error)


def publish(stage: str, result: Result) -> None:
    pages = dict(result.pages)
    if len(curve := result.tables.get(CURVE, ())) > 1:
        pages["learning curve chart"] = chart(curve)
    with best_effort():
        for title, rows in result.tables.items():
            if rows:
                create_table_artifact(rows, key=artifact_key(stage, title), description=title)
        for title, page in pages.items():
            create_markdown_artifact(page, key=artifact_key(stage, title), description=title)


def chart(curve: Any) -> str:
    """Markdown that holds its image, so that the browser fetches nothing."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    for loss, label in (("train_loss", "training"), ("valid_loss", "validation")):
        if points := [(row["step"], row[loss]) for row in curve if loss in row]:
            axes.plot(*zip(*points, strict=True), marker=".", label=label)
    axes.set(xlabel="step", ylabel="loss")
    axes.legend()
    figure.savefig(image := io.BytesIO(), format="png", dpi=90)
    return f"![Loss by step](data:image/png;base64,{base64.b64encode(image.getvalue()).decode()})"


def artifact_key(stage: str, title: str) -> str:
    return f"{stage}-{title}".lower().replace(" ", "-").replace("_", "-")


class ProgressBar:
    """A `Progress` that also shows in the UI, once the stage has proved to be a long one."""

    def __init__(self, stage: str, console: Progress) -> None:
        self.key = artifact_key(stage, "progress")
        self.console = console
        self.artifact: Any = None
        self.shown = time.monotonic()

    def __call__(self, share: float, line: str) -> None:
        self.console(share, line)
        if time.monotonic() - self.shown >= PROGRESS_SECONDS:
            self.show(share, line)

    def finish(self) -> None:
        if self.artifact:
            self.show(1, "Done.")

    def show(self, share: float, line: str) -> None:
        with best_effort():
            if self.artifact:
                update_progress_artifact(self.artifact, 100 * share, line)
            else:
                self.artifact = create_progress_artifact(100 * share, self.key, line)
        self.shown = time.monotonic()
