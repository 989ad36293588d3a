"""The `evaluate` stage: score the release on the test pairs, and put a report beside it.

Scores and report are cached apart, so that a change to the report's look decodes nothing.
"""

import shutil
from pathlib import Path

from ...settings.llm import local_system
from ...storage.cache import File, Output
from ...storage.description import Description
from ...storage.files import atomic, file_digest
from ...storage.releases import DESCRIPTION, Release, report_path
from ...storage.workspace import Workspace
from ..runtime.recipe import Recipe
from ..runtime.run import Result, Run


def evaluate(
    run: Run,
    clean: Result,
    split: Result,
    retriever: Result,
    generator: Result,
    ranker: Result,
    release: Result,
    seq2seq: Result | None = None,
) -> Result:
    description = Description(**release.output.json(DESCRIPTION))
    test = split.output.file("test.parquet")
    about = {
        "release": release.output.path.name,
        "preset": description.preset,
        "system": local_system(description.chat["system"]),
        "counts": split.output.json("counts.json"),
        "cleaning": {row["reason"]: row["pairs"] for row in clean.tables["funnel"]},
        "test_digest": test.digest,
    }
    stages = {"retriever": retriever, "generator": generator, "seq2seq": seq2seq, "ranker": ranker}
    networks = {name: result.output for name, result in stages.items() if result}
    scores = None
    if about["counts"]["test"]["scored"]:
        scores = score(run, release.output, test, experiment=seq2seq is not None)

    def work(folder: Path) -> None:
        from .report import write_report

        write_report(about, networks, scores, folder)

    inputs = [about, scores and scores.digests, [output.digests for output in networks.values()]]
    report = run.cached(Recipe("evaluate", inputs, modules=[f"{__package__}.report"]), work)
    if not run.dry:
        put_beside_release(run.workspace, about["release"], report)
    shown = report.json("artifacts.json")
    shown["summary"] += f"\nReport: {report_path(run.workspace, about['release'])}"
    if scores:
        shown["summary"] += f"\nReplies: {scores.path / 'replies.parquet'}"
    return Result.of(*filter(None, (scores, report)), **shown)


def score(run: Run, release: Output, test: File, experiment: bool) -> Output:
    def work(folder: Path) -> None:
        from .comparison import compare

        compare(release.path, test, experiment, run.progress, folder)

    inputs = [release.digests, test.digest, experiment, Release.open(release.path).blocked_since()]
    return run.cached(Recipe("evaluate", inputs, modules=[f"{__package__}.comparison"]), work)


def put_beside_release(workspace: Workspace, release_id: str, report: Output) -> None:
    """Copy a stage's report to where the server and the user look for it."""
    for suffix in ("html", "json"):
        file, target = report.file(f"report.{suffix}"), report_path(workspace, release_id, suffix)
        if not target.is_file() or file_digest(target) != file.digest:
            with atomic(target) as scratch:
                shutil.copyfile(file.checked(), scratch)
