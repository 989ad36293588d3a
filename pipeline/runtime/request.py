"""What a user asks of a run, and what it repeats of earlier ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ...settings import Settings, load_settings
from ...settings.presets import Preset
from ...settings.scrub import FORGOTTEN_SPEAKER, scrub_choices, scrub_section
from ...storage.errors import UserError
from ...storage.experiments import check_name
from ...storage.files import write_json
from ...storage.forgotten import Forgotten
from ...storage.origins import KEPT_BY_RUN, Origin
from ...storage.releases import Release, live_id, open_release
from ...storage.workspace import Sources, Workspace
from ..corpus.crawl import check_targets
from ..corpus.missed_sheet import are_missed_sheets
from ..corpus.named_files import check_sources, resolve, resolve_sources
from ..releasing.checks import configured_checks
from . import choices
from .run import Result, Run

MOST_SEEDS = 100
Kind = Literal["run", "experiment", "refresh"]
# A deployment is started by hand too, from the UI or with `prefect deployment run`.
Starter = Literal["command", "deployment", "schedule"]


@dataclass(frozen=True)
class RequestedRun(Run):
    by_hand: bool = True
    base: Release | None = None  # whose networks a refresh keeps
    name: str | None = None  # of an experiment
    earlier_seeds: Sequence[Mapping[str, Result]] = ()  # the stages' results under each

    def kept(self) -> Release:
        assert self.base
        return self.base


@dataclass(frozen=True)
class Request:
    workspace: str | None = None
    corpus: tuple[str, ...] = ()
    curated: tuple[str, ...] = ()
    preset: str | None = None
    overrides: tuple[str, ...] = ()  # section.key=value
    until: str | None = None
    force: tuple[str, ...] = ()
    dry: bool = False
    experiment: bool = False
    refresh: bool = False
    crawl: bool = True
    starter: Starter = "command"
    add_curated: tuple[str, ...] = ()  # beside those that are named, or were before
    seeds: int = 1  # how many times an experiment trains each network
    name: str | None = None  # under which an experiment's results are kept

    @property
    def kind(self) -> Kind:
        return "refresh" if self.refresh else "experiment" if self.experiment else "run"

    @property
    def by_hand(self) -> bool:
        return self.starter != "schedule"

    @property
    def place(self) -> Workspace:
        return Workspace.at(self.workspace)

    def precedent(self) -> tuple[Sources, list[str]]:
        """The files and choices that hold where the request names none.

        `huiying run` takes the last run's files, and only its choices of reading and triage.
        Any other run repeats what built the live release, so no unfinished run can affect it.
        """
        workspace, saved = self.place, choices.saved(self.place)
        if self.starter == "command" and not self.refresh:
            return workspace.saved_sources(), [c for c in saved if c.startswith(KEPT_BY_RUN)]
        if origin := Origin.read(workspace, live := live_id(workspace)):
            return origin.sources, choices.current(origin.choices)
        return (workspace.saved_sources(), saved) if live or self.by_hand else (Sources(), [])

    def repeated(self) -> list[str]:
        """The precedent's choices. Those of how to read a corpus end when another is named."""
        earlier = choices.with_saved_checks(self.place, self.precedent()[1])
        return [c for c in earlier if not (self.corpus and c.startswith("read."))]

    def chosen(self) -> list[str]:
        """Every choice but the earlier block words, each as key=value, weakest first."""
        preset = [f"preset={self.preset}"] if self.preset else []
        return [*choices.lasting(self.repeated()), *self.overrides, *preset]

    def settings(self, default_preset: Preset = "standard") -> Settings:
        settings = load_settings(self.chosen(), default_preset)
        words = choices.block_words(self.place, self.overrides, self.by_hand)
        chat = settings.chat.model_copy(update={"block_words": words})
        return settings.model_copy(update={"chat": chat})

    def for_small_corpus(self, run: RequestedRun) -> RequestedRun:
        """The run with `demo` as the default preset."""
        return with_settings(run, self.settings("demo"))

    def with_base(self, run: RequestedRun, base: Release) -> RequestedRun:
        """The run as a refresh of this release, whose preset it takes."""
        settings = replace(self, preset=base.description.preset).settings()
        return with_settings(replace(run, base=base), settings)

    def sources(self) -> Sources:
        """The files to read. Sheets of missed questions are added, however they were named."""
        earlier, added = self.precedent()[0], resolve(self.add_curated, (), "")
        sources = resolve_sources(self.place, self.corpus, self.curated, earlier)
        if self.curated and earlier.curated and are_missed_sheets(sources.curated):
            added = (*sources.curated, *added)
            sources = resolve_sources(self.place, self.corpus, (), earlier)
        return replace(sources, curated=tuple(dict.fromkeys([*sources.curated, *added])))

    def checked(self) -> RequestedRun:
        """The run, unless a quick look shows that it cannot work. Nothing is written."""
        workspace, settings, sources = self.place, self.settings(), self.sources()
        if settings.read.speaker == FORGOTTEN_SPEAKER:
            raise UserError(
                "read.speaker named someone who has been forgotten. Give another name or account "
                "with --set read.speaker=NAME, or read every speaker with --set read.speaker="
            )
        self.check_experiment()
        check_sources(sources, settings)
        configured_checks(settings.operations.checks, Forgotten())
        if self.crawl:
            check_targets(settings)
        if self.refresh and self.by_hand:
            open_release(workspace)
        force = frozenset(self.force)
        return RequestedRun(
            workspace, settings, sources, force, self.dry, by_hand=self.by_hand, name=self.name
        )

    def check_experiment(self) -> None:
        if not self.experiment and (self.seeds != 1 or self.name is not None):
            raise UserError(
                "--seeds and --name are for `huiying experiment`. A run has --set seed=N."
            )
        if not 1 <= self.seeds <= MOST_SEEDS:
            raise UserError(
                f"An experiment cannot have {self.seeds} seeds. Give 1 to {MOST_SEEDS}."
            )
        if self.name is not None:
            check_name(self.name)

    def origin(self, run: RequestedRun) -> Origin:
        """The origin of the run's release. A schedule's own parameters stay its own."""
        chosen = self.chosen() if self.by_hand else self.repeated()
        if not run.base and run.settings.seed != self.settings().seed:  # an experiment's later seed
            chosen += [f"{key}={seed}" for key, seed in run.settings.seeds().items()]
        lasting = choices.lasting(scrub_choices(chosen, Forgotten.read(run.workspace)))
        if run.base and (base := Origin.read(run.workspace, run.base.id)):
            return replace(base, sources=run.sources, choices=lasting)
        return Origin(self.settings().preset, run.sources, lasting, run.settings.of_building())

    def remember(self, run: RequestedRun) -> None:
        """Put the block words in force, and keep the files and choices for `huiying run`."""
        workspace = run.workspace
        if self.experiment and live_id(workspace):
            return
        forgotten = Forgotten.read(workspace)
        write_json(workspace.block_list, scrub_section(run.settings.chat, forgotten).block_words)
        if self.by_hand:
            workspace.save_sources(run.sources)
            choices.save(workspace, scrub_choices(self.chosen(), forgotten))


def with_settings(run: RequestedRun, settings: Settings) -> RequestedRun:
    """The run under a preset that the user did not choose. Its triage stays as they chose it."""
    return replace(run, settings=settings.model_copy(update={"triage": run.settings.triage}))
