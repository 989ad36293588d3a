"""What a user asks of a run."""

from dataclasses import dataclass
from typing import Literal, get_args

from ..settings import Settings, load_settings
from ..settings.presets import Preset
from ..storage.errors import UserError
from ..storage.workspace import Workspace
from .crawl import check_targets
from .read import check_sources, resolve_sources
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

    def settings(self, default_preset: Preset = "standard") -> Settings:
        preset = [f"preset={self.preset}"] if self.preset else []
        return load_settings([*self.overrides, *preset], default_preset)

    def stages(self) -> list[str]:
        """An experiment trains the baseline generator too, and is never promoted."""
        left_out = "promote" if self.experiment else "seq2seq"
        names = [name for name in get_args(Stage) if name != left_out]
        for name in (*self.force, self.until or names[-1]):
            if name not in names:
                raise UserError(f"There is no stage '{name}'. Choose from {', '.join(names)}.")
        return names[: names.index(self.until or names[-1]) + 1]

    def checked(self) -> Run:
        """The run, unless a quick look shows that it cannot work. Nothing is written."""
        self.stages()
        workspace, settings = Workspace.at(self.workspace), self.settings()
        sources = resolve_sources(workspace, self.corpus, self.curated)
        check_sources(sources, settings)
        check_targets(settings)
        return Run(workspace, settings, sources, frozenset(self.force), self.dry)
