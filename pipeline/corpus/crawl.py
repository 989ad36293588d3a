"""The `crawl` stage. It is never cached: what it stores is the collected data itself."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ...crawler.authors import read_salt
from ...crawler.cookie import read_cookie
from ...crawler.frontier import FILE, open_frontier
from ...crawler.process import run_crawler
from ...settings import Settings
from ...storage.errors import UserError
from ...storage.workspace import Workspace
from ..runtime.run import NotBuiltError, Result, Run

NO_TARGETS = "Nothing to crawl: set crawl.users, crawl.keywords, crawl.posts or crawl.hot."


class CrawlStoppedError(UserError):
    """A crawl was blocked or incomplete. `result` says how far each target got."""

    def __init__(self, message: str, result: Result | None = None) -> None:
        super().__init__(message)
        self.result = result or Result()


def check_targets(settings: Settings) -> None:
    """Refuse, before any request, a crawl that cannot work. The settings check themselves."""
    if settings.crawl.has_targets:
        read_cookie()


def crawl(run: Run) -> Result:
    """Crawl the targets into the workspace, whose lock the caller holds."""
    if not run.settings.crawl.has_targets:
        if not run.dry and (run.workspace.crawl / FILE).exists():
            export(run.workspace)  # the pairs of a killed crawl
        return Result(summary=NO_TARGETS)
    if run.dry:
        raise NotBuiltError
    check_targets(run.settings)
    read_salt(run.workspace)
    export(run.workspace)
    try:
        report = run_crawler(run.settings.crawl, run.workspace, run.progress)
    finally:
        export(run.workspace)
    targets = [{**row, "skipped": format_counts(row["skipped"])} for row in report["targets"]]
    result = Result(run.workspace.crawl, summary=summary(report), tables={"targets": targets})
    if report["failure"]:
        pairs = sum(row["pairs"] for row in targets)
        kept = f"The {pairs:,} new pairs are kept, and the next crawl goes on from there."
        raise CrawlStoppedError(f"{report['failure']}\n{kept}", result)
    return result


def export(workspace: Workspace) -> None:
    """Move the pairs that are still in the frontier into a shard."""
    with open_frontier(workspace) as frontier:
        try:
            frontier.export()
        except OSError as error:
            raise UserError(
                f"Cannot write to {workspace.crawl}: {error}. Check the disk, and run again."
            ) from None


def format_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in Counter(counts).most_common())


def summary(report: dict[str, Any]) -> str:
    """The crawl's totals, and a line for each target."""
    rows = report["targets"]
    skipped: Counter[str] = sum((Counter(row["skipped"]) for row in rows), Counter())
    pairs = sum(row["pairs"] for row in rows)
    lines = [f"{pairs:,} new pairs from {report['requests']:,} requests."]
    if skipped:
        lines.append(f"{skipped.total():,} posts gave no pair: {format_counts(skipped)}.")
    lines += [f"  {row['target']}: {row['pairs']:,} pairs; {row['ended']}" for row in rows]
    return "\n".join(lines)
