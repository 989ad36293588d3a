"""The `index` stage: the stored pairs, and every way of searching them.

It is many cached jobs, so that a change to one network spares the other's vectors, and a kill
loses one shard of the encoding.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ...chat.search.selection import EXACT_ITEMS
from ...storage.cache import File, Output, Work
from ..runtime.recipe import Recipe
from ..runtime.run import Result, Run
from ..runtime.workers import all_cores
from .postings import UNITS, write_lexical
from .texts import write_plan, write_questions, write_rows, write_side
from .vectors import VECTORS, Questions, write_dense, write_encoded, write_generated, write_joined

SHARD_TEXTS = 20_000
NETWORK_FILES = ("network.json", "vocabulary.json", "model.safetensors")
WRITTEN = re.compile(r"index/written-(\d+)\.npy")
SIDES = ("context", "response")
DENSE = {"contexts": "context", "replies": "response", "siamese": "context"}  # and their sides


Job = tuple[Recipe, Work]


def job(write: Any, *arguments: Any, **unkeyed: Any) -> Job:
    """A call of `write` to be cached. Its key holds `arguments`, with each file as its digest."""

    def named(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [*map(named, value)]
        return value.digest if isinstance(value, File) else value

    recipe = Recipe("index", [write.__name__, named(arguments)], None, [write.__module__])
    return recipe, partial(write, *arguments, **unkeyed)


@dataclass
class Builder:
    run: Run
    small: bool  # a corpus that is done before other processes would have started
    outputs: list[Output] = field(default_factory=list)

    def build(self, jobs: Sequence[Job], on_device: bool = False) -> list[Output]:
        run, missing = self.run, not all(self.run.found(recipe) for recipe, _ in jobs)
        # One process keeps a GPU busy, and one for each core would not fit on it.
        if missing and ((self.small and run.pool is all_cores) or (on_device and uses_gpu(run))):
            built: list[Output] = []
            for one in jobs:
                run.progress(len(built) / len(jobs), f"{len(built)} of {len(jobs)} shards")
                built.append(run.cached(*one))
        else:
            built = run.cached_each(jobs)
        self.outputs += built
        return built

    def encoded(
        self, how: str | int, network: Output, shards: Sequence[File], write: Any = write_encoded
    ) -> list[File]:
        files = [network.file(file) for file in NETWORK_FILES]
        jobs = [job(write, how, files, shard, device=self.run.settings.device) for shard in shards]
        return [output.file(VECTORS) for output in self.build(jobs, on_device=True)]


def uses_gpu(run: Run) -> bool:
    from ...chat.networks import answering_device

    return answering_device(run.settings.device).type != "cpu"


def index(
    run: Run,
    split: Result,
    retriever: Result,
    generator: Result,
    ranker: Result,
    known: Mapping[str, File] | None = None,
) -> Result:
    """Build the indexes. Texts in `known`, a release with these networks, are not encoded again."""
    pairs, known = split.output.file("pairs.parquet"), known or {}
    builder = Builder(run, small=split.output.json("counts.json")["pairs"] <= SHARD_TEXTS)
    storing = [job(write_side, side, pairs) for side in SIDES]
    stored = released(builder.build([*storing, job(write_rows, pairs)]))
    rows, sides = stored["index/rows.arrow"], [f"index/{side}.arrow" for side in SIDES]
    contexts, replies = (stored[name] for name in sides)
    *plans, asked = builder.build(
        [job(write_plan, stored[n], rows, known.get(n), SHARD_TEXTS) for n in sides]
        + [job(write_questions, contexts, split.output.file("valid.parquet"))]
    )
    questions, plan_of = asked.file("questions.parquet"), dict(zip(SIDES, plans, strict=True))
    lexical = questions if is_large(plan_of["context"]) else None
    jobs = [job(write_lexical, unit, rows, contexts, replies, lexical) for unit in UNITS]
    for name, side in DENSE.items():
        network, plan = (retriever if name == "siamese" else ranker).output, plan_of[side]
        tuning = None
        if is_large(plan):  # replies too are searched with the vector of a context
            asker = "contexts" if name == "replies" else name
            tuning = Questions(questions, *builder.encoded(asker, network, [questions]))
        vectors = known.get(f"index/{name}.npy"), builder.encoded(name, network, shards_of(plan))
        jobs.append(job(write_dense, name, plan.file("places.npy"), *vectors, tuning))
    table = [*map(described, builder.build(jobs))]
    for width in widths_ahead(run, known):
        name, plan = f"written-{width}", plan_of["context"]
        shards = builder.encoded(width, generator.output, shards_of(plan), write_generated)
        arguments = plan.file("places.npy"), known.get(f"index/{name}.npy"), shards
        builder.build([job(write_joined, name, *arguments)])
    return Result.of(*builder.outputs, summary=summary(table), tables={"indexes": table})


def widths_ahead(run: Run, known: Mapping[str, File]) -> list[int]:
    """The beam widths at which to write replies now: most inputs of `paper` are stored contexts."""
    if known:
        return [int(found[1]) for name in known if (found := WRITTEN.fullmatch(name))]
    return [run.settings.chat.beam_width] if run.settings.chat.system == "paper" else []


def shards_of(plan: Output) -> list[File]:
    return [plan.file(file) for file in sorted(plan.digests) if file.endswith(".parquet")]


def is_large(plan: Output) -> bool:
    return len(np.load(plan.file("places.npy").checked())) > EXACT_ITEMS


def released(outputs: Sequence[Output]) -> dict[str, File]:
    """The files that go into a release, by their names there."""
    return {
        name: output.file(name)
        for output in outputs
        for name in output.digests
        if name.startswith("index/") or name == "pairs.parquet"
    }


def described(output: Output) -> dict[str, Any]:
    (name,) = (name for name in output.digests if name.endswith(".json"))
    about = output.json(name)
    effort = ", ".join(f"{value:,} {what}" for what, value in about.get("effort", {}).items())
    return {
        "index": name.removeprefix("index/").removesuffix(".json"),
        "items": about["items"],
        "search": f"approximate ({effort})" if effort else "exact",
        "recall at 5": about.get("recall_at_5"),
        "queries": about.get("queries"),
    }


def summary(table: list[dict[str, Any]]) -> str:
    items = {row["index"]: row["items"] for row in table}
    recalls = [f"{row['index']} {row['recall at 5']:.3f}" for row in table if row["queries"]]
    how = f"recall at 5 against exact search: {', '.join(recalls)}" if recalls else "exact search"
    return f"{items['contexts']:,} contexts, {items['replies']:,} replies; {how}"
