"""The `index` stage: the stored pairs, and every way of searching them.

It is many cached jobs, so that a change to one network spares the other's vectors, and a kill
loses one shard of the encoding.
"""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from ...chat.corpus import INDEXED
from ...chat.search.selection import EXACT_ITEMS
from ...storage.cache import File, Output, Work
from ...storage.files import read_json
from ...storage.released_pairs import PAIRS, SHEET
from ..runtime.recipe import Recipe, code_digest
from ..runtime.run import Result, Run
from ..runtime.workers import all_cores
from .postings import UNITS, write_lexical
from .recall import Tuned, still_tuned
from .texts import CODE, write_pairs, write_plan, write_questions, write_rows, write_side
from .vectors import VECTORS, Questions, write_dense, write_encoded, write_generated, write_joined

SHARD_TEXTS = 20_000
THREADS = 2  # for jobs in this process. More would mostly wait for Python's lock.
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
    small: bool  # so few texts are new that they are done before other processes would start
    outputs: list[Output] = field(default_factory=list)

    def build(self, jobs: Sequence[Job], on_device: bool = False) -> list[Output]:
        run, missing = self.run, not all(self.run.found(recipe) for recipe, _ in jobs)
        # One process keeps a GPU busy, and one for each core would not fit on it.
        if missing and ((self.small and run.pool is all_cores) or (on_device and uses_gpu(run))):
            built = self.build_here(jobs, on_device)
        else:
            built = run.cached_each(jobs)
        self.outputs += built
        return built

    def build_here(self, jobs: Sequence[Job], on_device: bool) -> list[Output]:
        built: list[Output] = []
        with ThreadPoolExecutor(THREADS) as threads:
            each: Any = map if on_device else threads.map  # a network has threads of its own
            for output in each(lambda one: self.run.cached(*one), jobs):
                built.append(output)
                self.run.progress(len(built) / len(jobs), f"{len(built)} of {len(jobs)} shards")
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


def index(run: Run, split: Result, retriever: Result, generator: Result, ranker: Result) -> Result:
    pairs = run.cached(*job(write_pairs, split.output.file(PAIRS)))
    networks = retriever.output, generator.output, ranker.output
    built = indexes(run, pairs.file(PAIRS), split.output.file("valid.parquet"), *networks, known={})
    return Result.of(pairs, *built.outputs, summary=built.summary, tables=built.tables)


def indexes(
    run: Run,
    pairs: File,
    valid: File,
    retriever: Output,
    generator: Output,
    ranker: Output,
    known: Mapping[str, File],
) -> Result:
    """Index the pairs. `known` is a release with these networks, whose work is not done again."""
    builder = Builder(run, small=new_rows(pairs, known) <= SHARD_TEXTS)
    earlier = known if is_current(known) else {}
    names = {side: f"index/{side}.arrow" for side in SIDES}
    storing = [job(write_side, side, pairs, earlier.get(names[side])) for side in SIDES]
    stored = released(builder.build([*storing, job(write_rows, pairs, code_version())]))
    *plans, asked = builder.build(
        [job(write_plan, stored[name], known.get(name), SHARD_TEXTS) for name in names.values()]
        + [job(write_questions, stored[names["context"]], valid)]
    )
    questions, plan_of = asked.file("questions.parquet"), dict(zip(SIDES, plans, strict=True))
    if sum(len(shards_of(plan)) for plan in plans) > len(SIDES):  # old rows were replaced
        builder.small = False
    jobs = []
    for unit in UNITS:
        before = [earlier[name] for name in (*INDEXED, f"index/{unit}.arrow") if earlier]
        tuning: Any = tuning_of(f"index/{unit}.arrow", plan_of["context"], known, questions)
        jobs.append(job(write_lexical, unit, [stored[name] for name in INDEXED], before, tuning))
    for name, side in DENSE.items():
        network, plan = retriever if name == "siamese" else ranker, plan_of[side]
        tuning = tuning_of(f"index/{name}.faiss", plan, known, questions)
        if tuning is questions:  # replies too are searched with the vector of a context
            asker = "contexts" if name == "replies" else name
            tuning = Questions(questions, *builder.encoded(asker, network, [questions]))
        vectors = known.get(f"index/{name}.npy"), builder.encoded(name, network, shards_of(plan))
        jobs.append(job(write_dense, name, plan.file("places.npy"), *vectors, tuning))
    table = [*map(described, builder.build(jobs))]
    for width in widths_ahead(run, known):
        name, plan = f"written-{width}", plan_of["context"]
        shards = builder.encoded(width, generator, shards_of(plan), write_generated)
        arguments = plan.file("places.npy"), known.get(f"index/{name}.npy"), shards
        builder.build([job(write_joined, name, *arguments)])
    return Result.of(*builder.outputs, summary=summary(table), tables={"indexes": table})


def code_version() -> str:
    """A digest of the code that makes keys, block forms and terms of texts."""
    return code_digest([write_lexical.__module__])


def is_current(known: Mapping[str, File]) -> bool:
    """Whether this code indexed the release."""
    return CODE in known and read_json(known[CODE].checked()) == code_version()


def new_rows(pairs: File, known: Mapping[str, File]) -> int:
    """How many more rows there are than in the known release."""
    before = pq.read_metadata(known[PAIRS].path).num_rows if known else 0
    return pq.read_metadata(pairs.checked()).num_rows - before


def tuning_of(
    name: str, plan: Output, known: Mapping[str, File], questions: File
) -> Tuned | File | None:
    """The known tuning of the index in this file, or else the questions. None for an exact one."""
    places = np.load(plan.file("places.npy").checked())
    if len(places) <= EXACT_ITEMS:
        return None
    about = f"{name.rpartition('.')[0]}.json"
    return (still_tuned(known[name], known[about], places) if name in known else None) or questions


def widths_ahead(run: Run, known: Mapping[str, File]) -> list[int]:
    """The beam widths at which to write replies now: most inputs of `paper` are stored contexts."""
    if known:
        return [int(found[1]) for name in known if (found := WRITTEN.fullmatch(name))]
    return [run.settings.chat.beam_width] if run.settings.chat.system == "paper" else []


def shards_of(plan: Output) -> list[File]:
    return [plan.file(file) for file in sorted(plan.digests) if file.endswith(".parquet")]


def released(outputs: Sequence[Output]) -> dict[str, File]:
    """The files that go into a release, by their names there."""
    return {
        name: output.file(name)
        for output in outputs
        for name in output.digests
        if name.startswith("index/") or name in (SHEET, PAIRS)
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
