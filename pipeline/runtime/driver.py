"""Run the stages in order, and keep the record that `huiying status` shows."""

import inspect
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

from ...storage import retention
from ...storage.errors import DamagedError, UserError, disk_error
from ...storage.files import read_json_or, write_json
from ...storage.forgotten import Forgotten
from ...storage.releases import live_id, open_release, origin_path
from ..corpus.clean import clean
from ..corpus.crawl import CrawlStoppedError, crawl
from ..corpus.read import read
from ..corpus.segment import segment
from ..corpus.split import is_small, split
from ..evaluation.calibrate import calibrate
from ..evaluation.evaluate import evaluate
from ..indexing.index import index
from ..releasing import refresh
from ..releasing.promote import Verdict, promote
from ..releasing.release import release
from ..training.base_model import fetch_base
from ..training.networks import generator, retriever, seq2seq
from ..training.ranker import ranker
from ..training.word2vec import word2vec
from .progress import Console
from .request import Request
from .run import NotBuiltError, Result, Run
from .space import check_bot_fits, check_shards_fit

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
REFRESH_STAGES = STAGES | {f.__name__: f for f in (refresh.split, refresh.index, refresh.release)}
SHARDS_FROM = {"clean": "read", "segment": "clean"}


def call(stage: StageFunction, run: Run, inputs: dict[str, Result]) -> Result:
    return stage(run, **inputs)


class Driver:
    def __init__(
        self,
        request: Request,
        execute: Executor = call,
        waiting: Callable[[str], None] | None = None,
    ) -> None:
        """With `waiting`, the run waits for another writer. See `Workspace.writing`."""
        self.request = request
        self.execute = execute
        self.waiting = waiting
        self.run = request.checked()
        self.results: dict[str, Result] = {}
        self.rows: dict[str, dict[str, Any]] = {}
        self.console = Console()
        self.started = datetime.now(UTC).isoformat(timespec="seconds")
        self.idle: str | None = None  # why a scheduled run had nothing to work on

    def go(self) -> dict[str, Result]:
        if self.run.dry:
            self.crawl_and_build()
            return self.results
        holder = f"{'a hand-started' if self.run.by_hand else 'a scheduled'} {self.request.kind}"
        try:
            with self.run.workspace.writing(holder, self.waiting):
                if self.waiting:  # the other writer may have named other sources
                    self.run = self.request.checked()
                self.write()
        except OSError as error:
            raise disk_error(error) or error from None
        return self.results

    def write(self) -> None:
        workspace, operations = self.run.workspace, self.run.settings.operations
        if Forgotten.read(workspace).pending:
            raise UserError("`huiying forget` was cut short. Run it again, with no options.")
        try:
            self.crawl_and_build()
            self.record("skipped" if self.idle else "completed")
        except BaseException as error:
            with suppress(OSError):  # a full disk must not hide the error that it caused
                self.record("failed", str(disk_error(error) or error))
            raise
        finally:
            if not self.run.by_hand and operations.gc_after_schedule:
                retention.collect(workspace, operations.keep_releases)

    def crawl_and_build(self) -> None:
        """A failed crawl does not stop the other stages, but the run still ends with its error."""
        workspace, sources, crawl_error = self.run.workspace, self.run.sources, None
        try:
            if self.request.crawl:
                self.stage("crawl")
        except UserError as error:
            if not workspace.has_data(sources):
                raise
            crawl_error = error
        self.idle = None if self.run.by_hand else self.nothing_to_do()
        if not self.idle and self.request.refresh and refresh.mixes_sample(workspace, sources):
            if self.run.by_hand:
                raise UserError(refresh.SAMPLE_IS_LIVE)
            self.idle = refresh.SAMPLE_IS_LIVE
        if not self.idle:
            if self.request.refresh:
                self.run = self.request.with_base(self.run, open_release(workspace).verified())
            self.build([name for name in self.request.stages() if name != "crawl"], len(STAGES))
        if crawl_error:
            raise crawl_error

    def nothing_to_do(self) -> str | None:
        workspace, sources = self.run.workspace, self.run.sources
        if not workspace.has_data(sources):
            found = "the crawl found no pair" if self.crawled else "there are no crawl targets"
            return f"Nothing to do: no corpus has been named, and {found}."
        if self.request.refresh and not live_id(workspace):
            return "Nothing to refresh yet: `huiying run` or the weekly run builds a release."
        return None

    @property
    def crawled(self) -> bool:
        return self.request.crawl and self.run.settings.crawl.has_targets

    def build(self, names: list[str], repairs: int) -> None:
        try:
            for name in names:
                if name in SHARDS_FROM and not self.run.dry:
                    check_shards_fit(self.run, name, self.results[SHARDS_FROM[name]])
                self.stage(name)
                if name == "split" and name in self.results:
                    self.accept_corpus(names)
                if name == "release" and not self.run.dry:
                    self.note_origin()
        except DamagedError:
            # The damaged output has left the cache, so starting again rebuilds it.
            if not repairs or self.run.dry:
                raise
            self.build(names, repairs - 1)

    def accept_corpus(self, names: list[str]) -> None:
        """The corpus has proved usable, and its size settles the default preset."""
        if not self.request.refresh and is_small(self.results["split"]):
            self.run = replace(self.run, settings=self.request.settings("demo"))
        if self.run.dry:
            return
        base = None
        if "ranker" in names:  # so that an unreachable hub costs no training
            base = fetch_base(replace(self.run, progress=self.console.progress("ranker")))
        if not self.request.refresh:
            check_bot_fits(self.run, names, self.results, base)
        workspace = self.run.workspace
        if "promote" in names:
            write_json(workspace.block_list, self.run.settings.chat.block_words)
        # An experiment must not change what the schedules build, once there is a bot to keep.
        if self.run.by_hand and not (self.request.experiment and live_id(workspace)):
            workspace.save_sources(self.run.sources)
            if "promote" in names or self.request.corpus:
                write_json(workspace.choices, self.request.lasting_choices())

    def note_origin(self) -> None:
        """The preset as it was chosen: a corpus that shrinks to `demo` is nobody's decision."""
        workspace, base = self.run.workspace, self.run.base
        corpus = sorted(self.run.sources.corpus)
        origin = {"preset": self.request.settings().preset, "training corpus": corpus}
        if base:
            origin = read_json_or(origin_path(workspace, base.id), {})
        path = origin_path(workspace, self.results["release"].output.path.name)
        given = {"sources": asdict(self.run.sources), "choices": self.request.lasting_choices()}
        write_json(path, origin | given | {"corpus": corpus})

    def stage(self, name: str) -> None:
        stage = (REFRESH_STAGES if self.request.refresh else STAGES)[name]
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
            summary = error.result.summary if isinstance(error, CrawlStoppedError) else ""
            self.console.finished(name, "failed", row["seconds"], summary)
            raise
        self.results[name] = result
        row.update(state=result.state, seconds=round(time.monotonic() - start, 2))
        row.update(path=result.path and str(result.path))
        if self.run.dry:
            self.console.planned(name, result.state)
        else:
            self.console.finished(name, result.state, row["seconds"], result.summary)

    def record(self, state: str, error: str | None = None) -> None:
        if self.run.dry:
            return
        workspace, kind = self.run.workspace, self.request.kind
        about = {"kind": kind, "started": self.started, "state": state}
        about |= {"preset": self.run.settings.preset}
        outcome = {"error": error, "summary": self.summary()}
        folders = [output.path for result in self.results.values() for output in result.outputs]
        write_json(workspace.last_run, about | outcome | {"stages": list(self.rows.values())})
        if folders:
            last = replace(self.request, until=None).stages()[-1]
            retention.note_used(workspace, kind, folders, whole=last in self.results)

    def summary(self) -> str:
        """How the run ended, in a line or two."""
        verdict = self.results.get("promote")
        if isinstance(verdict, Verdict) and verdict.outcome == "Unchanged":
            crawl = "the crawl added no usable pair" if self.crawled else "nothing was crawled"
            if self.request.crawl and not self.crawled:
                crawl = "there are no crawl targets"
            return f"No new data: {crawl}, and no file has changed. {verdict.summary}."
        return self.idle or (verdict.summary if verdict else "")
