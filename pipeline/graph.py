"""Every stage, and what it needs. Nothing else states the order.

A stage is a function of the run and of the results that it needs, which it takes by their names.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..storage.errors import UserError
from .corpus.clean import clean
from .corpus.crawl import crawl
from .corpus.read import read
from .corpus.segment import segment
from .corpus.split import split
from .evaluation.calibrate import calibrate
from .evaluation.evaluate import evaluate
from .experiments.results import results
from .indexing.index import index
from .releasing import refresh
from .releasing.changes import changes
from .releasing.promote import promote
from .releasing.release import release
from .runtime.request import Kind, Request
from .runtime.run import Result
from .training.networks import generator, retriever, seq2seq
from .training.ranker import ranker
from .training.triage import triage
from .training.word2vec import word2vec

StageFunction = Callable[..., Result]
TRAINING: tuple[Kind, ...] = ("run", "experiment")


@dataclass(frozen=True)
class Stage:
    function: StageFunction
    needs: Sequence[str] = ()  # those that a kind of run lacks are left out
    after: Sequence[str] = ()  # it waits for these, takes no result, and runs even if they fail
    only: Sequence[Kind] = ("run", "experiment", "refresh")
    in_refresh: StageFunction | None = None  # the function of the same name that a refresh calls
    gathers_seeds: bool = False  # it runs once, when those before it have run for every seed

    @property
    def name(self) -> str:
        return self.function.__name__


NETWORKS = ["retriever", "generator", "ranker"]
STAGES = [
    Stage(crawl),
    Stage(read, after=["crawl"]),
    Stage(clean, ["read"]),
    Stage(segment, ["clean"]),
    Stage(split, ["segment"], in_refresh=refresh.split),
    Stage(triage, ["split"]),
    Stage(word2vec, ["split"], only=TRAINING),
    Stage(retriever, ["split", "word2vec"], only=TRAINING),
    Stage(generator, ["split", "word2vec"], only=TRAINING),
    Stage(seq2seq, ["split", "word2vec"], only=["experiment"]),
    Stage(ranker, ["split"], only=TRAINING),
    Stage(index, ["split", *NETWORKS], in_refresh=refresh.index),
    Stage(calibrate, ["split", "ranker", "index"], only=TRAINING),
    Stage(
        release,
        ["split", *NETWORKS, "seq2seq", "index", "calibrate", "triage"],
        in_refresh=refresh.release,
    ),
    Stage(evaluate, ["clean", "split", *NETWORKS, "seq2seq", "release"], only=TRAINING),
    Stage(results, ["split", "evaluate"], only=["experiment"], gathers_seeds=True),
    Stage(changes, ["release"], only=["refresh"]),
    Stage(promote, ["release", "evaluate", "changes"], only=["run", "refresh"]),
]


def plan(request: Request) -> list[Stage]:
    """The stages that a request asks for, each after those that it needs."""
    stages = [stage for stage in STAGES if request.kind in stage.only]
    names = [stage.name for stage in stages]
    last = request.until or names[-1]
    for name in (*request.force, last):
        if name not in names:
            raise UserError(f"There is no stage '{name}'. Choose from {', '.join(names)}.")
    names = [name for name in names[: names.index(last) + 1] if request.crawl or name != "crawl"]
    return [
        replace(
            stage,
            function=(stage.in_refresh if request.refresh else None) or stage.function,
            needs=[name for name in stage.needs if name in names],
            after=[name for name in stage.after if name in names],
        )
        for stage in stages
        if stage.name in names
    ]
