"""Take a request through the graph, as the workspace's one writer."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from threading import Lock

from ...settings.load import using_device
from ...storage import retention
from ...storage.errors import DamagedError, UserError, disk_error
from ...storage.forgotten import check_finished
from ...storage.releases import live_id, open_release
from ..corpus.crawl import CrawlStoppedError
from ..corpus.split import is_small
from ..graph import Stage, plan
from ..releasing import refresh
from ..releasing.promote import Verdict
from ..training.ranker import check_base
from .device import describe_device
from .progress import Console
from .record import RunRecord
from .request import Request, RequestedRun
from .run import NotBuiltError, Result

# Calls `Driver.call` for each of these stages, and raises the first error.
Runner = Callable[[Sequence[Stage]], None]


class Driver:
    def __init__(self, request: Request, console: Console | None = None) -> None:
        self.request = request
        self.stages = {stage.name: stage for stage in plan(request)}
        self.results: dict[str, Result] = {}
        self.earlier_seeds: list[dict[str, Result]] = []  # `results` under each but the latest
        self.record = RunRecord(request.place.last_run, request.kind, self.stages)
        self.console = console or Console()
        self.naming = Lock()

    @cached_property
    def run(self) -> RequestedRun:
        return self.request.checked()

    def go(self) -> dict[str, Result]:
        """Run the stages one by one, without Prefect, and return their results."""
        if self.run.dry:
            self.walk(self.foresee)
        else:
            with self.writing():
                self.build(self.one_by_one)
        return self.results

    @contextmanager
    def writing(self, waiting: Callable[[str], None] | None = None) -> Iterator[None]:
        """Hold the workspace. With `waiting`, wait for it: see `Workspace.writing`."""
        holder = (
            f"{'a hand-started' if self.request.by_hand else 'a scheduled'} {self.request.kind}"
        )
        try:
            with self.request.place.writing(holder, waiting):
                yield
        except OSError as error:
            raise disk_error(error) or error from None

    def build(self, runner: Runner) -> None:
        """Run the stages, and record how that ended. The caller is `writing`."""
        try:
            check_finished(self.request.place)
            with using_device(self.run.settings.device), self.tidying():
                idle = self.walk(runner)
        except Exception as error:
            self.record.end("failed", error=disk_error(error) or error)
            raise
        except BaseException:
            self.record.end("cancelled", "The next run goes on from there.")
            raise
        self.record.end(*(("skipped", idle) if idle else self.outcome()))

    def walk(self, runner: Runner) -> str | None:
        """Crawl, make the corpus, and make the bot. Or return why there is nothing to do."""
        stages, crawl_error = list(self.stages.values()), None
        if "crawl" in self.stages:
            try:
                runner([stages.pop(0)])
            except UserError as error:  # the run goes on with what is stored, and fails at its end
                if not self.run.workspace.has_data(self.run.sources):
                    raise
                crawl_error = error
        if not (idle := self.nothing_to_do()):
            if self.request.refresh:
                base = open_release(self.run.workspace).verified()
                self.run = self.request.with_base(self.run, base)
            self.make(stages, runner, repairs=0 if self.run.dry else len(stages))
        if crawl_error:
            raise crawl_error
        return idle

    def make(self, stages: list[Stage], runner: Runner, repairs: int) -> None:
        """Run the stages, with a halt after `split`: the corpus's size settles the preset."""
        names = [stage.name for stage in stages]
        corpus = names.index("split") + 1 if "split" in names else len(stages)
        try:
            runner(stages[:corpus])
            if "split" in self.results:
                self.accept_corpus()
            self.with_each_seed(stages[corpus:], runner)
        except DamagedError:  # the damaged output has left the cache, so a new start rebuilds it
            if not repairs:
                raise
            self.make(stages, runner, repairs - 1)

    def with_each_seed(self, stages: list[Stage], runner: Runner) -> None:
        """Run the stages once for each seed. The cache spares those that no seed decides."""
        first, seeds = self.run, self.request.seeds if stages else 1
        repeated = [stage for stage in stages if not stage.gathers_seeds]
        self.earlier_seeds = []
        try:
            for offset in range(seeds):
                self.run = replace(first, settings=first.settings.reseeded(offset))
                if offset:
                    self.earlier_seeds.append(dict(self.results))
                    for stage in repeated:
                        self.results.pop(stage.name, None)
                if seeds > 1:
                    self.console.say(f"Seed {self.run.settings.seed} ({offset + 1} of {seeds})")
                runner(repeated)
        finally:
            self.run = replace(first, earlier_seeds=self.earlier_seeds)
        if gathering := [stage for stage in stages if stage.gathers_seeds]:
            if any("evaluate" not in made for made in self.earlier_seeds):  # only in a dry run
                self.results.pop("evaluate", None)
            runner(gathering)

    def nothing_to_do(self) -> str | None:
        """Why a scheduled run should stop here, if it should."""
        workspace, sources = self.run.workspace, self.run.sources
        if not self.run.by_hand and not workspace.has_data(sources):
            found = "the crawl found no pair" if self.crawls else "there are no crawl targets"
            return f"Nothing to do: no corpus of yours is live, and {found}."
        if self.request.refresh and not live_id(workspace):
            return "Nothing to refresh yet: `huiying run` or the weekly run builds a release."
        if self.request.refresh and refresh.mixes_sample(workspace, sources):
            if self.run.by_hand:
                raise UserError(refresh.SAMPLE_IS_LIVE)
            return refresh.SAMPLE_IS_LIVE
        return None

    @property
    def crawls(self) -> bool:
        return self.request.crawl and self.run.settings.crawl.has_targets

    def accept_corpus(self) -> None:
        if not self.request.refresh and is_small(self.results["split"]):
            self.run = self.request.for_small_corpus(self.run)
        if not self.run.dry:
            if (
                "ranker" in self.stages
            ):  # now, so that a wrong or unreachable base costs no training
                run = replace(self.run, progress=self.console.progress("ranker"))
                check_base(run, self.results["split"])
            self.request.remember(self.run)

    def one_by_one(self, stages: Sequence[Stage]) -> None:
        for stage in stages:
            self.call(stage, {need: self.results[need] for need in stage.needs})

    def foresee(self, stages: Sequence[Stage]) -> None:
        """Print what a run would do with each stage."""
        for stage in stages:
            state = "may run"
            if all(need in self.results for need in stage.needs):
                inputs = {need: self.results[need] for need in stage.needs}
                try:
                    self.results[stage.name] = stage.function(self.run, **inputs)
                    state = self.results[stage.name].state
                except NotBuiltError:
                    state = "would run"
            self.console.planned(stage.name, state)

    def call(
        self,
        stage: Stage,
        inputs: Mapping[str, Result],
        environment: Mapping[str, str] | None = None,
    ) -> Result:
        """Run one stage, show it on the terminal, and record it."""
        name, start, show = stage.name, time.monotonic(), self.console.progress(stage.name)

        def progress(share: float, line: str) -> None:
            self.record.stages[name].share = share
            show(share, line)

        def ended(state: str, result: Result) -> None:
            self.record.stage_ended(name, state, time.monotonic() - start, result)
            self.console.finished(name, state, time.monotonic() - start, result.summary)

        self.record.stage_began(name, self.run.settings.preset)
        run = replace(self.run, progress=progress, environment=environment or {})
        if name == "index" or not self.request.refresh:  # an edited answer need not load torch
            run = replace(run, before_work=self.name_device)
        try:
            result = self.results[name] = stage.function(run, **inputs)
            self.note_origin(name)
        except Exception as error:
            ended("failed", error.result if isinstance(error, CrawlStoppedError) else Result())
            raise
        ended(result.state, result)
        return result

    def note_origin(self, ended: str) -> None:
        """Save the release's origin. Schedules repeat the live one's, so it waits for `promote`."""
        if ended in ("release", "promote"):
            workspace, release = self.run.workspace, self.results["release"].output.path.name
            if (release == live_id(workspace)) == (ended == "promote"):
                self.request.origin(self.run).write(workspace, release)

    def name_device(self) -> None:
        """Say which device is used: once, and only in a run that has work for one."""
        with self.naming:
            if not self.record.about["device"] and self.stages.keys() & {"retriever", "index"}:
                self.record.save(device=(line := describe_device(self.run.settings.device)))
                self.console.say(line)

    @contextmanager
    def tidying(self) -> Iterator[None]:
        """However the run ends, tell `gc` what it used and, if it was scheduled, call `gc`."""
        try:
            yield
        finally:
            workspace, operations = self.run.workspace, self.run.settings.operations
            made = [r for seed in (*self.earlier_seeds, self.results) for r in [*seed.values()]]
            if used := [one.path for result in made for one in result.outputs]:
                whole = plan(replace(self.request, until=None))[-1].name in self.results
                retention.note_used(workspace, self.request.kind, used, whole)
            busy = any(stage.state == "running" for stage in self.record.stages.values())
            if operations.gc_after_schedule and not self.run.by_hand and not busy:
                retention.collect(workspace, operations.keep_releases)

    def outcome(self) -> tuple[str, str]:
        """The state of a run that got through its stages, and a line or two about it."""
        if "results" in self.results:
            return "completed", "The experiment's results are kept. Nothing went live."
        verdict = self.results.get("promote")
        if not isinstance(verdict, Verdict):
            return "completed", f"Stopped after {list(self.stages)[-1]}. Nothing went live."
        if verdict.outcome != "Unchanged":
            return "rejected" if verdict.outcome == "Rejected" else "completed", verdict.summary
        crawl = "there are no crawl targets" if self.request.crawl else "nothing was crawled"
        crawl = "the crawl added no usable pair" if self.crawls else crawl
        summary = f"No new data: {crawl}, and no file has changed. {verdict.summary}."
        return "completed" if self.run.by_hand else "skipped", summary
