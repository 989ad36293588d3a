"""What the rows that time replies share."""

import random
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from harness import CPU_ONLY, HERE, NotMeasured, reported

from huiying.app.commands.reply import read_queries
from huiying.chat import Bot
from huiying.storage.releases import open_release
from huiying.storage.workspace import Workspace
from huiying.text.normalize import normalize

WARM = 5  # replies at the start of each process that are left out of its times


def release_file(workspace: Path, name: str) -> Path:
    return open_release(Workspace.at(workspace)).files[name].checked()


def stored_pairs(workspace: Path) -> list[dict[str, str]]:
    corpus = Bot.load(workspace).assets.corpus
    sides = corpus.values(range(len(corpus)), "context", "response")
    return [{"context": context, "response": reply} for context, reply in zip(*sides, strict=True)]


def query_files(
    options: Namespace, workspace: Path, scratch: Path, sizes: Sequence[int]
) -> list[Path]:
    """Files of these many queries. None is in the release, and none comes twice."""
    seen = {text for pair in stored_pairs(workspace) for text in pair.values()}
    queries = {normalize(query): query for query in read_queries(options.queries)}
    unseen = [query for plain, query in queries.items() if not {plain, query} & seen]
    if len(unseen) < sum(sizes):
        raise NotMeasured(f"{sum(sizes)} unseen queries are needed, and there are {len(unseen)}")
    random.Random(0).shuffle(unseen)
    files = [scratch / f"queries-{number}.txt" for number in range(len(sizes))]
    for file, size in zip(files, sizes, strict=True):
        file.write_text("".join(f"{unseen.pop()}\n" for _ in range(size)), encoding="utf-8")
    return files


def ours(workspace: Path, system: str, queries: Path, *flags: str) -> dict[str, Any]:
    command = sys.executable, HERE / "ours_reply.py", workspace, system, queries, *flags
    return reported(*command, environment=CPU_ONLY)


def milliseconds(results: Sequence[dict[str, Any]], percentile: float) -> list[float]:
    return [float(np.percentile(r["seconds"][WARM:], percentile)) * 1000 for r in results]
