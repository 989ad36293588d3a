"""What can be compared or rated, and the pairs on which that is fair."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...chat.query import MAX_QUERY
from ...settings.llm import local_system
from ...storage import experiments
from ...storage.errors import UserError
from ...storage.files import read_json, value_digest
from ...storage.origins import Origin
from ...storage.releases import Pointer, Release, open_release
from ...storage.workspace import Workspace
from ..evaluation.metrics import Statistics, statistics
from ..releasing.held_out import Contents, question_keys
from ..runtime.run import Progress
from .sheets import column, read_records

MOST_PAIRS = 2000
Pair = tuple[str, str]  # a query, and its real reply


class Answers(NamedTuple):
    replies: list[str]
    statistics: Statistics
    confidences: list[float] | None = None


@dataclass(frozen=True)
class ReleaseSide:
    """One system of a release, without triage."""

    name: str
    release: Release
    system: str

    def answers(self, pairs: Sequence[Pair], progress: Progress) -> Answers:
        from ...chat import Bot
        from ..evaluation.scoring import score_system

        bot = Bot.of(self.release).for_evaluation()
        if self.system not in bot.systems:
            raise UserError(f"{self.name} names no system. Choose from {', '.join(bot.systems)}.")
        with TemporaryDirectory() as folder:
            rows = [{"context": query, "response": reference} for query, reference in pairs]
            pq.write_table(pa.Table.from_pylist(rows), path := Path(folder, "pairs.parquet"))
            replies, measured = score_system(bot, path, self.system, progress)
        known = [reply.confidence for reply in replies if reply.confidence is not None]
        texts = [reply.text for reply in replies]
        return Answers(texts, measured, known if len(known) == len(texts) else None)

    def settings(self) -> dict[str, Any]:
        """All that is recorded of how it was built, by the keys of `--set` where they exist."""
        release, about = self.release, self.release.description
        found: dict[str, Any] = {"preset": about.preset, "rules off": about.rules_off}
        found |= {f"chat.{key}": value for key, value in about.chat.items()}
        found |= {"chat.system": self.system, "training pairs": about.counts.get("train")}
        if release.workspace and (origin := Origin.read(release.workspace, release.id)):
            found |= origin.settings | {"corpus": list(origin.sources.corpus)}
        for name in (name for name in release.files if name.endswith("/network.json")):
            shape = read_json(release.files[name].checked())
            shape["tokens"] = shape.pop("vocabulary", None)  # the setting is only their limit
            found |= {f"{Path(name).parent}.{key}": value for key, value in shape.items()}
        return found | {"pairs, digest": release.files["pairs.parquet"].digest[:12]}


@dataclass(frozen=True)
class FileSide:
    """Replies that were made elsewhere, or earlier. Without `queries`, they go by their order."""

    name: str
    replies: list[str]
    queries: list[str] | None = None
    references: list[str] | None = None

    def answers(self, pairs: Sequence[Pair], progress: Progress) -> Answers:
        queries, references = ([*side] for side in zip(*pairs, strict=True))
        asked = queries if self.queries is None else self.queries
        if len(asked) != len(self.replies):
            raise UserError(
                f"{self.name} has {len(self.replies):,} lines for {len(asked):,} queries. "
                "Give one reply for each line that `huiying queries` prints."
            )
        said = dict(zip(asked, self.replies, strict=True))
        replies = [said[query] for query in queries]
        return Answers(replies, statistics(queries, replies, references))

    def settings(self) -> dict[str, Any]:
        return {}


Side = ReleaseSide | FileSide


def open_side(name: str, workspace: Workspace) -> Side:
    """A file of replies, or else a release, a folder or an experiment, with `:SYSTEM` if wanted."""
    if Path(name).is_file():
        return file_side(Path(name))
    what, colon, system = name.rpartition(":")
    if not colon or Path(name).is_dir():
        what, system = name, ""
    if what in ("live", "previous"):
        earlier = Pointer.read(workspace).earlier
        if what == "previous" and not earlier:
            raise UserError("There is no previous release. `huiying status` lists the releases.")
        release = open_release(workspace, earlier[-1] if what == "previous" else None)
    elif what in experiments.names(workspace):
        return experiment_side(name, workspace.experiments / what, system)
    elif what.isalnum() and (workspace.releases / what).is_dir():
        release = open_release(workspace, what)
    elif what and Path(what).is_dir():
        release = open_release(Workspace.at(what))
    else:
        raise UserError(f"'{what}' is no release, experiment or file. `huiying status` lists them.")
    return ReleaseSide(name, release, system or local_system(release.description.chat["system"]))


def file_side(path: Path) -> FileSide:
    records = read_records(path)
    replies = column(records, path, "reply", "response", "text")
    if path.suffix.lower() == ".txt":
        return FileSide(str(path), replies)
    queries = column(records, path, "query", "context")
    if len(set(zip(queries, replies, strict=True))) > len(set(queries)):
        raise UserError(f"{path} has several replies to one query. Keep those of one system.")
    references = column(records, path, "reference") if "reference" in records[0] else None
    return FileSide(str(path), replies, queries, references)


def experiment_side(name: str, folder: Path, system: str) -> FileSide:
    """The replies that an experiment kept of its first seed. They outlast its releases."""
    about = read_json(folder / experiments.SUMMARY)
    if not (folder / experiments.REPLIES).exists():
        raise UserError(f"The experiment {folder.name} has no replies. Run it again.")
    kept = pq.read_table(folder / experiments.REPLIES).to_pandas()
    rows = kept[(kept.system == (system or about["system"])) & (kept.seed == about["seeds"][0])]
    if rows.empty:
        raise UserError(f"{name} names no system. Choose from {', '.join(kept.system.unique())}.")
    return FileSide(name, list(rows.reply), list(rows["query"]), list(rows.reference))


def common_pairs(sides: Sequence[Side], workspace: Workspace, file: Path | None) -> list[Pair]:
    """The test pairs that every side answers and no release has learnt from, in a fixed order."""
    releases = [Contents(side.release) for side in sides if isinstance(side, ReleaseSide)]
    files = [side for side in sides if isinstance(side, FileSide)]
    table = offered_pairs(releases, files, workspace, file)
    for release in releases if len(table) else ():
        # It answers from its curated rows too, and was calibrated on its validation pairs.
        seen = release.corpus.keys[release.corpus.rows_with("part", ["valid", "curated"])]
        table = table.filter(~release.trained_on(table) & ~np.isin(question_keys(table), seen))
    # A query that came twice would lower Distinct, and make every interval too narrow.
    pairs: dict[str, str] = {}
    for row in table.to_pylist():
        pairs.setdefault(row["context"][:MAX_QUERY], row["response"])
    for answered in (set(side.queries) for side in files if side.queries is not None):
        pairs = {query: reply for query, reply in pairs.items() if query in answered}
    if not pairs:
        raise UserError(
            "No test pair is left that every side answers and none has trained on. "
            "`huiying queries` prints those to answer, and --pairs names others."
        )
    return sorted(pairs.items(), key=lambda pair: value_digest(pair[0]))[:MOST_PAIRS]


def offered_pairs(
    releases: Sequence[Contents], files: Sequence[FileSide], workspace: Workspace, file: Path | None
) -> pa.Table:
    """The named file's pairs, or else the sides' own, or else the live release's."""
    if file:
        records = read_records(file)
        queries = column(records, file, "context", "query")
        tables = [pairs_table(queries, column(records, file, "response", "reference"))]
    else:
        tables = [pairs_table(s.queries, s.references) for s in files if s.queries and s.references]
        if not (releases or tables):
            releases = [Contents(open_release(workspace))]
        tables += [
            release.test_pairs(MOST_PAIRS).select(["context", "response", "thread_id"])
            for release in releases
        ]
    return pa.concat_tables(
        sorted(tables, key=alignment, reverse=True), promote_options="permissive"
    )


def alignment(pairs: pa.Table) -> float:
    """The share of a reply's characters that its query has, on average.

    Where two corpora give different replies to a query, the better aligned one is believed. So the
    order of the sides decides nothing, and a corpus of mismatched replies is not the yardstick.
    """
    rows = [(set(row["context"]), set(row["response"])) for row in pairs.to_pylist()]
    return sum(len(query & reply) / max(1, len(reply)) for query, reply in rows) / max(1, len(rows))


def pairs_table(queries: Sequence[str], references: Sequence[str]) -> pa.Table:
    threads = [f"line {at} of a file" for at in range(len(queries))]  # which no release holds
    return pa.table({"context": queries, "response": references, "thread_id": threads})
