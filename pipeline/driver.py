"""Run the stages in order, and keep the record that `huiying status` shows."""

import inspect
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from ..storage.errors import DamagedError, UserError
from ..storage.files import write_json
from .base_model import fetch_base
from .calibrate import calibrate
from .clean import clean
from .crawl import crawl
from .evaluate import evaluate
from .index import index
from .networks import generator, retriever, seq2seq
from .progress import Console
from .promote import promote
from .ranker import ranker
from .read import read
from .release import release
from .request import Request
from .run import NotBuiltError, Result, Run
from .segment import segment
from .split import is_small, split
from .word2vec import word2vec

StageFunction = Callable[..., Result]
# Calls a stage with the run and its inputs. A flow passes one that makes each call a task.
Executor = Callable[[StageFunction, Run, dict[str, Result]], Result]

# A stage's parameters, after `run`, name the stages whose results it takes.
STAGES: dict[str, StageFunction] = {
    stage.__name__: stage
    for stage in (
        *(crawl, read, clean, segment, split, word2vec, retriever, generator, seq2seq, ranker),
        *(index, calibrate, release, evaluate, promote),
    )
}


def call(stage: StageFunction, run: Run, inputs: dict[str, Result]) -> Result:
    return stage(run, **inputs)


class Driver:
    def __init__(self, request: Request, execute: Executor = call) -> None:
        self.request = request
        self.execute = execute
        self.run = request.checked()
        self.results: dict[str, Result] = {}
        self.rows: dict[str, dict[str, Any]] = {}
        self.console = Console()
        self.started = datetime.now(UTC).isoformat(timespec="seconds")

    def go(self) -> dict[str, Result]:
        """A failed crawl does not stop the other stages, but the run still ends with its error."""
        with nullcontext() if self.run.dry else self.run.workspace.writing("a run"):
            crawl_error = None
            try:
                self.stage("crawl")
            except UserError as error:
                if not (self.run.sources.corpus or self.run.workspace.crawled_shards()):
                    raise
                crawl_error = error
            self.build(self.request.stages()[1:], repairs=len(STAGES))
            self.record("failed" if crawl_error else "completed")
        if crawl_error:
            raise crawl_error
        return self.results

    def build(self, names: list[str], repairs: int) -> None:
        try:
            for name in names:
                self.stage(name)
                if name == "split" and name in self.results:
                    self.accept_corpus(names)
        except DamagedError:
            # The damaged output has left the cache, so starting again rebuilds it.
            if not repairs or self.run.dry:
                raise
            self.build(names, repairs - 1)

    def accept_corpus(self, names: list[str]) -> None:
        """The corpus has proved usable, and its size settles the default preset."""
        if is_small(self.results["split"]):
            self.run = replace(self.run, settings=self.request.settings("demo"))
        if self.run.dry:
            return
        if "ranker" in names:  # so that an unreachable hub costs no training
            fetch_base(replace(self.run, progress=self.console.progress("ranker")))
        self.run.workspace.save_sources(self.run.sources)

    def stage(self, name: str) -> None:
        stage = STAGES[name]
        parameters = inspect.signature(stage).parameters
        needs = [need for need in self.request.stages() if need in parameters]
        row = self.rows[name] = {"name": name, "state": "running", "seconds": 0.0, "path": None}
        if any(need not in self.results for need in needs):  # only in a dry run
            self.console.planned(name, "may run")
            return
        self.record("running")
        start = time.monotonic()
        try:
            run = replace(self.run, progress=self.console.progress(name))
            result = self.execute(stage, run, {need: self.results[need] for need in needs})
        except NotBuiltError:
            self.console.planned(name, "would run")
            return
        except BaseException as error:
            row.update(state="failed", seconds=round(time.monotonic() - start, 2))
            self.console.finished(name, "failed", row["seconds"], "")
            self.record("failed", str(error))
            raise
        self.results[name] = result
        row.update(state=result.state, seconds=round(time.monotonic() - start, 2))
        row.update(path=result.path and str(result.path))
        if self.run.dry:
            self.console.planned(name, result.state)
        else:
            self.console.finished(name, result.state, row["seconds"], result.summary)

    def record(self, state: str, error: str | None = None) -> None:
        if not self.run.dry:
            about = {"started": self.started, "state": state, "preset": self.run.settings.preset}
            stages = list(self.rows.values())
            write_json(self.run.workspace.last_run, about | {"error": error, "stages": stages})
