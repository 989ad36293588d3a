"""What every stage is given, and what it hands on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ...settings import Settings
from ...storage import cache
from ...storage.cache import File, Output, Work
from ...storage.workspace import Sources, Workspace
from .recipe import Recipe
from .workers import Pool, all_cores, build_each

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
    tables: Mapping[str, list[dict[str, Any]]] = field(
        default_factory=dict
    )  # for `status` and the UI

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
    pool: Pool = all_cores  # where shards are built
    environment: Mapping[str, str] = field(default_factory=dict)  # for the processes that it starts
    before_work: Callable[[], None] = lambda: None  # called for each output that is not cached

    def cached(self, recipe: Recipe, work: Work) -> Output:
        """One output, built in this process if it is missing."""
        return self.found(recipe) or cache.build(self.folder(recipe), work, recipe.resumable)

    def cached_each(self, jobs: Sequence[tuple[Recipe, Work]]) -> list[Output]:
        """Each shard's output. The pool builds the missing ones, so `Work` must pickle."""
        done = {output.path: output for recipe, _ in jobs if (output := self.found(recipe))}
        works = {self.folder(recipe): work for recipe, work in jobs}
        if missing := {folder: work for folder, work in works.items() if folder not in done}:
            for count, output in enumerate(build_each(missing, self.pool), start=1):
                done[output.path] = output
                if len(missing) > 1:
                    self.progress(count / len(missing), f"{count} of {len(missing)} shards")
        return [done[self.folder(recipe)] for recipe, _ in jobs]

    def folder(self, recipe: Recipe) -> Path:
        return self.workspace.stage(recipe.stage) / recipe.key

    def found(self, recipe: Recipe) -> Output | None:
        output = None if recipe.stage in self.force else cache.find(self.folder(recipe))
        if not output:
            if self.dry:
                raise NotBuiltError
            self.before_work()
        return output
