"""The read stage: the user's files as Parquet shards of pairs."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from importlib.resources import files
from itertools import count, islice
from pathlib import Path
from typing import Any

from ...crawler.shards import read as read_crawled
from ...settings.read import ReadSettings
from ...storage.cache import File, Output
from ...storage.errors import UserError
from ...storage.files import file_digest, write_json
from ...storage.forgotten import Forgotten
from ...storage.pairs import write_pairs
from ..readers.columns import plain
from ..readers.document import Document
from ..readers.sources import Source
from ..readers.streams import version_of
from ..runtime.recipe import Recipe
from ..runtime.run import Result, Role, Run
from .named_files import plan

SHARD_PAIRS = 25_000
SAMPLE = "sample"
REPORT = "source.json"
SHOWN = 3  # malformed rows and passed-over files named in the summary


def sample() -> Source:
    folder = Path(str(files("chatterbot_corpus")), "data", "chinese")
    settings = ReadSettings(encoding="utf-8")
    paths = sorted(folder.glob("*.yml"))
    return Source("yaml", [Document(str(path), settings, name=SAMPLE) for path in paths])


def write_shards(source: Source, forgotten: Forgotten, folder: Path) -> None:
    pairs, kept = source.pairs(), 0
    if forgotten:
        pairs = (pair for pair in pairs if not forgotten.covers(pair._asdict()))
    for number in count():
        if not (shard := list(islice(pairs, SHARD_PAIRS))):
            break
        write_pairs(folder / f"{number:06}.parquet", shard)
        kept += len(shard)
    report = source.report()
    if gone := report["pairs"] - kept:
        report |= {"pairs": kept, "skipped": report["skipped"] | {"forgotten rows": gone}}
    # A malformed row's cause may quote the row.
    report["examples"] = [line for line in report["examples"] if not forgotten.holds(line)]
    write_json(folder / REPORT, report)


def read_sources(run: Run, sources: Sequence[Source]) -> list[Output]:
    jobs, unversioned = [], []
    forgotten = Forgotten.read(run.workspace)
    hashes = [asdict(forgotten)] if forgotten else []
    for at, source in enumerate(sources):
        inputs = [[each.name, version_of(each.location)] for each in source.documents]
        if any(version is None for _, version in inputs):
            unversioned.append(at)
            inputs.append([each.location for each in source.documents])
        settings = source.settings.model_dump()
        recipe = Recipe("read", [source.format, inputs, *hashes], settings, [__name__])
        jobs.append((recipe, partial(write_shards, source, forgotten)))
    # A server that cannot say whether its file has changed is asked for it again.
    fresh = {at: replace(run, force=frozenset(["read"])).cached(*jobs[at]) for at in unversioned}
    outputs = iter(run.cached_each([job for at, job in enumerate(jobs) if at not in fresh]))
    return [fresh.get(at) or next(outputs) for at in range(len(jobs))]


def read(run: Run) -> Result:
    planned, passed = plan(run.sources, run.settings)
    crawled = run.workspace.crawled_shards()
    if not run.workspace.has_data(run.sources):
        planned.insert(0, ("corpus", sample()))
    outputs = read_sources(run, [source for _, source in planned])
    shards: dict[Role, list[File]] = {"corpus": [], "curated": [], "valid": [], "test": []}
    reports = []
    for (role, _), output in zip(planned, outputs, strict=True):
        shards[role] += [output.file(name) for name in sorted(output.digests) if name != REPORT]
        reports.append({"role": role, **output.json(REPORT)})
    if run.sources.corpus or run.sources.curated:
        check_columns_used(run.settings.read, reports)
    if crawled:
        shards["corpus"] += [File(path, file_digest(path)) for path in crawled]
        pairs = sum(len(read_crawled(path)) for path in crawled)
        reports.append({"role": "corpus", "source": "weibo", "format": "crawled", "pairs": pairs})
    lines = [describe(report) for report in reports]
    if passed:
        lines.append(f"Not read from the folder: {some(passed, len(passed))}")
    summary, tables = "\n".join(lines), {"sources": [table_row(report) for report in reports]}
    if not outputs:
        return Result(run.workspace.crawl, True, summary, shards=shards, tables=tables)
    return Result.of(*outputs, summary=summary, shards=shards, tables=tables)


def check_columns_used(settings: ReadSettings, reports: Sequence[dict[str, Any]]) -> None:
    """A file without the chosen column is read by the usual names, which must not hide a typo."""
    used = {plain(column) for report in reports for column in report["columns"]}
    for key in ("context_column", "response_column"):
        if (chosen := getattr(settings, key)) and plain(chosen) not in used:
            raise UserError(
                f"No file has the column '{chosen}' that read.{key} names. Give the name in its "
                "header or, for a table without one, the numbers of both columns."
            )


def table_row(report: dict[str, Any]) -> dict[str, Any]:
    return {
        **{key: report.get(key, "") for key in ("source", "role", "format", "encoding", "pairs")},
        "malformed": report.get("malformed", 0),
        "skipped": sum(report.get("skipped", {}).values()),
        "first malformed": "; ".join(report.get("examples", [])),
    }


def describe(report: dict[str, Any]) -> str:
    role = "" if report["role"] == "corpus" else report["role"]
    columns = " → ".join(report.get("columns", []))
    details = ", ".join(filter(None, [role, report["format"], report.get("encoding"), columns]))
    lines = [f"{report['source']}: {report['pairs']:,} pairs ({details})"]
    if report.get("capped"):
        lines[0] += ", stopped at read.max_pairs"
    if skipped := report.get("skipped"):
        lines.append("  no pair from: " + ", ".join(f"{why} {n:,}" for why, n in skipped.items()))
    if malformed := report.get("malformed"):
        lines.append(f"  {malformed:,} malformed: {some(report['examples'], malformed)}")
    return "\n".join(lines)


def some(items: Sequence[str], total: int) -> str:
    return "; ".join(items[:SHOWN]) + (f"; and {total - SHOWN:,} more" if total > SHOWN else "")
