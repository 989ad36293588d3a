"""What a user asks of a run."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from ...settings import Settings, load_settings
from ...settings.presets import Preset
from ...storage.errors import UserError
from ...storage.files import read_json_or
from ...storage.releases import Release, open_release
from ...storage.workspace import Workspace
from ..corpus.crawl import check_targets
from ..corpus.named_files import check_sources, resolve_sources
from .run import Run

Stage = Literal[
    "crawl",
    "read",
    "clean",
    "segment",
    "split",
    "word2vec",
    "retriever",
    "generator",
    "seq2seq",
    "ranker",
    "index",
    "calibrate",
    "release",
    "evaluate",
    "promote",
]
REFRESH = ("crawl", "read", "clean", "segment", "split", "index", "release", "promote")
PATHS = ("split.valid", "split.test", "segment.dictionary", "ranker.base")

# A deployment is started by hand too, from the UI or with `prefect deployment run`.
Starter = Literal["command", "deployment", "schedule"]


@dataclass(frozen=True)
class RequestedRun(Run):
    by_hand: bool = True
    base: Release | None = None  # whose networks a refresh keeps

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

    @property
    def kind(self) -> str:
        return "refresh" if self.refresh else "experiment" if self.experiment else "run"

    def repeated(self) -> list[str]:
        """The last hand-started run's choices. Only `huiying run` starts afresh.

        How to read the corpus belongs to the corpus: it stays until other files are named.
        """
        workspace = Workspace.at(self.workspace)
        afresh = self.starter == "command" and not self.refresh
        return [
            choice
            for choice in read_json_or(workspace.choices, [])
            if (not self.corpus if choice.startswith("read.") else not afresh)
        ]

    def choices(self) -> list[str]:
        preset = [f"preset={self.preset}"] if self.preset else []
        return [*self.repeated(), *self.overrides, *preset]

    def lasting_choices(self) -> list[str]:
        """Each key once, and paths in full, since `huiying up` may be in another folder."""
        chosen = {}
        for choice in self.choices():
            key, _, value = (part.strip() for part in choice.partition("="))
            path = Path(value).expanduser() if value and key.lower() in PATHS else None
            chosen[key.lower()] = path.absolute() if path and path.exists() else value
        return [f"{key}={value}" for key, value in chosen.items()]

    def settings(self, default_preset: Preset = "standard") -> Settings:
        return load_settings(self.choices(), default_preset)

    def with_base(self, run: RequestedRun, base: Release) -> RequestedRun:
        preset = base.description["preset"]
        return replace(run, base=base, settings=replace(self, preset=preset).settings())

    def stages(self) -> list[str]:
        """An experiment trains the baseline generator too, and is never promoted."""
        left_out = "promote" if self.experiment else "seq2seq"
        names = [n for n in (REFRESH if self.refresh else get_args(Stage)) if n != left_out]
        for name in (*self.force, self.until or names[-1]):
            if name not in names:
                raise UserError(f"There is no stage '{name}'. Choose from {', '.join(names)}.")
        return names[not self.crawl : names.index(self.until or names[-1]) + 1]

    def checked(self) -> RequestedRun:
        """The run, unless a quick look shows that it cannot work. Nothing is written."""
        self.stages()
        workspace, settings = Workspace.at(self.workspace), self.settings()
        sources = resolve_sources(workspace, self.corpus, self.curated)
        check_sources(sources, settings)
        if self.crawl:
            check_targets(settings)
        by_hand = self.starter != "schedule"
        if self.refresh and by_hand:
            open_release(workspace)
        force = frozenset(self.force)
        return RequestedRun(workspace, settings, sources, force, self.dry, by_hand=by_hand)
