"""What every stage is given, and what it hands on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from joblib import Parallel, cpu_count, delayed

from ..settings import Settings
from ..storage import cache
from ..storage.cache import File, Output, Recipe, Work
from ..storage.workspace import Sources, Workspace

Role = Literal["corpus", "curated", "valid", "test"]
Progress = Callable[[float, str], None]  # the share done, and a line about it


class NotBuiltError(Exception):
    """A dry run has reached work that is not cached."""


@dataclass(frozen=True)
class Result:
    """What a stage made. A stage with no path had nothing to do."""

    path: Path | None = None
    cached: bool = False
    summary: str = ""  # a line or a few for the user
    outputs: Sequence[Output] = ()
    shards: Mapping[Role, Sequence[File]] = field(default_factory=dict)  # Parquet files of pairs
    tables: Mapping[str, list[dict[str, Any]]] = field(default_factory=dict)  # shown in the UI
    pages: Mapping[str, str] = field(default_factory=dict)  # Markdown, likewise

    @classmethod
    def of(cls, *outputs: Output, **fields: Any) -> "Result":
        path = outputs[0].path if len(outputs) == 1 else outputs[0].path.parent
        return cls(path, all(output.cached for output in outputs), outputs=outputs, **fields)

    @property
    def state(self) -> str:
        return "skipped" if self.path is None else "cached" if self.cached else "ran"

    @property
    def output(self) -> Output:
        (output,) = self.outputs
        return output


@dataclass(frozen=True)
class Run:
    workspace: Workspace
    settings: Settings
    sources: Sources = field(default_factory=Sources)
    force: frozenset[str] = frozenset()  # stages that run even when cached
    dry: bool = False
    progress: Progress = lambda share, line: None

    def cached(self, recipe: Recipe, work: Work) -> Output:
        return self.cached_each([(recipe, work)])[0]

    def cached_each(self, jobs: Sequence[tuple[Recipe, Work]]) -> list[Output]:
        """Each job's output. Several missing ones are built on all cores, so `Work` must pickle."""
        folders = [self.workspace.stage(recipe.stage) / recipe.key for recipe, _ in jobs]
        done: dict[Path, Output] = {}
        missing: dict[Path, tuple[Work, bool]] = {}
        for folder, (recipe, work) in zip(folders, jobs, strict=True):
            if recipe.stage not in self.force and (output := cache.find(folder)):
                done[folder] = output
            else:
                missing[folder] = (work, recipe.resumable)
        if missing and self.dry:
            raise NotBuiltError
        # Always the same number of workers, so that joblib keeps them from stage to stage.
        pool = Parallel(cpu_count() if len(missing) > 1 else 1, return_as="generator_unordered")
        builds = (delayed(cache.build)(folder, *job) for folder, job in missing.items())
        for count, output in enumerate(pool(builds), start=1):
            done[output.path] = output
            if len(missing) > 1:
                self.progress(count / len(missing), f"{count} of {len(missing)} shards")
        return [done[folder] for folder in folders]
