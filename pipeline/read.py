"""The read stage: the user's files as Parquet shards of pairs."""

import gzip
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.resources import files
from itertools import pairwise
from pathlib import Path

import pyarrow.parquet as pq

from ..settings import Settings
from ..storage.cache import File, Recipe
from ..storage.errors import UserError
from ..storage.files import file_digest, write_json
from ..storage.pairs import Pair, thread_id_of, write_pairs
from ..storage.workspace import Sources, Workspace
from .run import Result, Role, Run

SHARD_PAIRS = 25_000


def resolve_sources(workspace: Workspace, corpus: Sequence[str], curated: Sequence[str]) -> Sources:
    saved = workspace.saved_sources()
    return Sources(locate(corpus or saved.corpus), locate(curated or saved.curated))


def locate(names: Sequence[str]) -> tuple[str, ...]:
    for name in names:
        if not Path(name).exists():
            raise UserError(f"There is no file {name}. Check the path.")
    return tuple(str(Path(name).resolve()) for name in names)


def check_sources(sources: Sources, settings: Settings) -> None:
    for name in (*sources.corpus, *sources.curated):
        if next(pairs_in(name), None) is None:
            raise UserError(f"{name} holds no pairs. Name a file of dialogues.")


def pairs_in(name: str) -> Iterator[Pair]:
    if name == "sample":
        import yaml

        for path in sorted(Path(str(files("chatterbot_corpus")), "data/chinese").iterdir()):
            for turns in yaml.load(path.read_bytes(), yaml.BaseLoader)["conversations"]:
                for context, response in pairwise(turns):
                    yield Pair(context, response, name, thread_id_of(turns[0]))
        return
    opener = gzip.open if name.endswith(".gz") else open
    with opener(name, "rt", encoding="utf-8", newline="\n") as lines:
        for line in lines:
            context, response = line.rstrip("\r\n").split("\t")
            if (context, response) != ("context", "response"):
                yield Pair(context, response, Path(name).name, thread_id_of(context))


def write_shards(name: str, folder: Path) -> None:
    pairs = list(pairs_in(name))
    for number, start in enumerate(range(0, len(pairs), SHARD_PAIRS)):
        write_pairs(folder / f"{number:05}.parquet", pairs[start : start + SHARD_PAIRS])
    write_json(folder / "source.json", {"source": Path(name).name, "pairs": len(pairs)})


def read(run: Run) -> Result:
    split, crawled = run.settings.split, run.workspace.crawled_shards()
    named: dict[Role, Sequence[str]] = {
        "corpus": run.sources.corpus or (() if crawled or run.sources.curated else ("sample",)),
        "curated": run.sources.curated,
        "valid": locate([split.valid] if split.valid else []),
        "test": locate([split.test] if split.test else []),
    }
    sources = [(role, name) for role, names in named.items() for name in names]
    jobs = []
    for _, name in sources:
        inputs = [Path(name).name, name == "sample" or file_digest(Path(name))]
        jobs.append(
            (Recipe("read", inputs, None, ["pipeline/read.py"]), partial(write_shards, name))
        )
    outputs = run.cached_each(jobs)
    shards: dict[Role, list[File]] = {role: [] for role in named}
    rows = []
    for (role, _), output in zip(sources, outputs, strict=True):
        shards[role] += [output.file(n) for n in sorted(output.digests) if n.endswith(".parquet")]
        rows.append({**output.json("source.json"), "role": role, "malformed": 0})
    if crawled:
        shards["corpus"] += [File(path, file_digest(path)) for path in crawled]
        count = sum(pq.read_metadata(path).num_rows for path in crawled)
        rows.append({"source": "weibo", "pairs": count, "role": "corpus", "malformed": 0})
    summary = "\n".join(f"{row['source']}: {row['pairs']:,} pairs" for row in rows)
    if not outputs:
        return Result(run.workspace.crawl, True, summary, (), shards, {"sources": rows})
    return Result.of(*outputs, summary=summary, shards=shards, tables={"sources": rows})
