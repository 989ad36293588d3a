"""The read stage: the user's files as Parquet shards of pairs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from importlib.resources import files
from itertools import count, groupby, islice
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from ...crawler.shards import read as read_crawled
from ...settings import Settings
from ...settings.read import ReadSettings
from ...storage import cache
from ...storage.cache import File, Output
from ...storage.errors import UserError
from ...storage.files import file_digest, read_json_or, write_json
from ...storage.forgotten import Forgotten
from ...storage.pairs import pairs_table
from ...storage.workspace import Workspace
from ..readers.columns import plain
from ..readers.document import Document, excerpt
from ..readers.parts import HELD_OUT
from ..readers.sources import Source
from ..readers.streams import version_of
from ..runtime.recipe import Recipe
from ..runtime.run import Result, Role, Run
from .conflicts import describe_conflicts
from .named_files import plan
from .redact import redacted_table, rules_off

SHARD_PAIRS = 25_000
SAMPLE = "sample"
SAMPLE_SHEET = Path(__file__).with_name("sample_faq.tsv")
REPORT = "source.json"
SHOWN = 3  # malformed rows and passed-over files named in the summary


def sample() -> list[tuple[Role, Source]]:
    """What a run reads when no data is named: some small talk, and an invented teahouse's sheet."""
    settings = ReadSettings(encoding="utf-8")
    paths = sorted(Path(str(files("chatterbot_corpus")), "data", "chinese").glob("*.yml"))
    talk = [Document(str(path), settings, SAMPLE) for path in paths]
    sheet = Document(str(SAMPLE_SHEET), settings, SAMPLE, curated=True)
    return [("corpus", Source("yaml", talk)), ("curated", Source("tsv", [sheet]))]


def write_shards(
    source: Source, forgotten: Forgotten, off: frozenset[str] | None, folder: Path
) -> None:
    """Write a source's pairs and its report. Personal data is cut unless `off` is None.

    A shard's name holds its place in the source and, if the source has parts, its part.
    """
    # Forgotten text is looked for first, since it may be a number that is about to be cut.
    pairs = (
        pair for pair in source.pairs() if not (forgotten and forgotten.covers(pair._asdict()))
    )
    numbers, counts = count(), Counter[str]()
    for part, rows in groupby(pairs, lambda _: source.part):
        while shard := list(islice(rows, SHARD_PAIRS)):
            table = pairs_table(shard) if off is None else redacted_table(shard, off)
            name = ".".join(filter(None, [f"{next(numbers):06}", part, "parquet"]))
            pq.write_table(table, folder / name)
            counts[part] += len(shard)
    report = source.report()
    if gone := report["pairs"] - counts.total():
        report["skipped"] |= {"forgotten rows": gone}
    report |= {"pairs": counts.total(), "parts": counts if "train" in counts else {}}
    # A malformed row's cause may quote the row.
    report["examples"] = [line for line in report["examples"] if not forgotten.holds(line)]
    write_json(folder / REPORT, report)


def read_sources(run: Run, planned: Sequence[tuple[Role, Source]]) -> list[Output]:
    jobs, unversioned = [], []
    forgotten = Forgotten.read(run.workspace)
    hashes = [asdict(forgotten)] if forgotten else []
    for at, (role, source) in enumerate(planned):
        inputs = [[each.name, version_of(each.location)] for each in source.documents]
        if any(version is None for _, version in inputs):
            unversioned.append(at)
            inputs.append([each.location for each in source.documents])
        off = None if role == "curated" else rules_off(run.settings.clean)
        rules = None if off is None else sorted(off)
        settings = [source.settings.model_dump(), rules, role == "curated"]
        recipe = Recipe("read", [source.format, inputs, *hashes], settings, [__name__])
        jobs.append((recipe, partial(write_shards, source, forgotten, off)))
    # A server that cannot say whether its file has changed is asked for it again.
    fresh = {at: replace(run, force=frozenset(["read"])).cached(*jobs[at]) for at in unversioned}
    outputs = iter(run.cached_each([job for at, job in enumerate(jobs) if at not in fresh]))
    return [fresh.get(at) or next(outputs) for at in range(len(jobs))]


def read(run: Run) -> Result:
    planned, passed = plan(run.sources, run.settings)
    crawled = run.workspace.crawled_shards()
    if not run.workspace.has_data(run.sources):
        planned = [*sample(), *planned]
    outputs = read_sources(run, planned)
    if not run.dry:
        remove_format_1_outputs(run.workspace)
    shards: dict[Role, list[File]] = {"corpus": [], "curated": [], "valid": [], "test": []}
    reports = []
    for (role, _), output in zip(planned, outputs, strict=True):
        reports.append({"role": role, **output.json(REPORT), "first": first_pair(output)})
        for file in shards_of(output):
            part = file.path.stem.partition(".")[2] if reports[-1]["parts"] else ""
            if own := role_of(part, role, run.settings):
                shards[own].append(file)
    if run.sources.corpus or run.sources.curated:
        check_columns_used(run.settings.read, reports)
    if run.sources.corpus:
        check_speaker_found(run.settings.read, reports)
    if crawled:
        shards["corpus"] += [File(path, file_digest(path)) for path in crawled]
        pairs = sum(len(read_crawled(path)) for path in crawled)
        reports.append({"role": "corpus", "source": "weibo", "format": "crawled", "pairs": pairs})
    lines = [describe(report) for report in reports]
    lines += describe_conflicts(shards["curated"])
    if passed:
        lines.append(f"Not read from the folder: {some(passed, len(passed))}")
    summary, tables = "\n".join(lines), {"sources": [table_row(report) for report in reports]}
    if not outputs:
        return Result(run.workspace.crawl, True, summary, shards=shards, tables=tables)
    return Result.of(*outputs, summary=summary, shards=shards, tables=tables)


def remove_format_1_outputs(workspace: Workspace) -> None:
    """Delete the shards that format 1 cached. They hold personal data, and no run can use them."""
    for report in list(workspace.stage("read").glob(f"*/{REPORT}")):
        if cache.find(report.parent) and "parts" not in read_json_or(report, {}):
            cache.remove(report.parent)


def shards_of(output: Output) -> list[File]:
    """A source's shards, in the order of its file."""
    return [output.file(name) for name in sorted(output.digests) if name != REPORT]


def first_pair(output: Output) -> str:
    """A source's first pair on one line, so that a person sees a misreading at once."""
    for shard in shards_of(output)[:1]:
        with pq.ParquetFile(shard.path) as parquet:
            (pair,) = next(parquet.iter_batches(1, columns=["context", "response"])).to_pylist()
        return " → ".join(map(excerpt, pair.values()))
    return ""


def role_of(part: str, named_as: Role, settings: Settings) -> Role | None:
    """What a part of a file is used for, if anything. `split.valid` and `split.test` win."""
    if named_as == "curated" or part in ("", named_as):
        return named_as
    if named_as != "corpus":
        return None
    unnamed: dict[str, Role] = {own: own for own in HELD_OUT if not getattr(settings.split, own)}
    return unnamed.get(part) if part in HELD_OUT else "corpus"


def check_columns_used(settings: ReadSettings, reports: Sequence[dict[str, Any]]) -> None:
    """A file without the chosen column is read by the usual names, which must not hide a typo."""
    used = {plain(column) for report in reports for column in report["columns"]}
    for key in ("context_column", "response_column"):
        if (chosen := getattr(settings, key)) and plain(chosen) not in used:
            raise UserError(
                f"No file has the column '{chosen}' that read.{key} names. Give the name in its "
                "header or, for a table without one, the numbers of both columns."
            )


def check_speaker_found(settings: ReadSettings, reports: Sequence[dict[str, Any]]) -> None:
    if settings.speaker and not any(report["speaker_found"] for report in reports):
        raise UserError(
            "No chat log of the corpus has the speaker that read.speaker names. Give the name or "
            "the account exactly as the log has it."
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
    if first := report.get("first"):
        lines.append(f"  first pair: {first}")
    if unread := report.get("unread"):
        lines.append("  columns not read: " + ", ".join(unread))
    if not role and (held := [part for part in HELD_OUT if part in report.get("parts", ())]):
        lines.append("  held out: " + ", ".join(f"{report['parts'][p]:,} {p}" for p in held))
    if skipped := report.get("skipped"):
        lines.append("  no pair from: " + ", ".join(f"{why} {n:,}" for why, n in skipped.items()))
    if malformed := report.get("malformed"):
        lines.append(f"  {malformed:,} malformed: {some(report['examples'], malformed)}")
    return "\n".join(lines)


def some(items: Sequence[str], total: int) -> str:
    return "; ".join(items[:SHOWN]) + (f"; and {total - SHOWN:,} more" if total > SHOWN else "")
