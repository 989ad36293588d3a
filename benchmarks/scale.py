"""Time, memory and disk of whole runs on corpora of different sizes, and their releases' speed.

    python benchmarks/scale.py FOLDER QUERIES SMALL.tsv LARGE.tsv

The networks are `demo`'s, so that the stages which grow with the corpus are what is timed.
"""

import argparse
import json
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from harness import HUIYING, interleaved, run, timed
from rows.replies import milliseconds, ours

from huiying.storage.files import read_json, read_json_or, size_of
from huiying.storage.status import status
from huiying.storage.workspace import Workspace

# One epoch at every size, since a large corpus gets fewer. Vectors are as long as `standard`'s.
SETTINGS = ("preset=demo", "word2vec.epochs=1", "ranker.dimensions=256")
ROUNDS = 5


def memory(process: psutil.Process) -> int:
    """Of a process and its children, with mapped files. A shared page counts once."""
    total = 0
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            total += each.memory_full_info().pss
    return total


def build(corpus: Path, workspace: Workspace) -> dict[str, str]:
    options = [f"--set={setting}" for setting in SETTINGS]
    command = [HUIYING, "run", corpus, "--workspace", workspace.root, *options]
    peaks: dict[str, int] = defaultdict(int)
    start, process = time.perf_counter(), psutil.Popen(command, stdout=sys.stderr)
    while process.poll() is None:
        for stage in read_json_or(workspace.last_run, {}).get("stages", []):
            if stage["state"] == "running":
                peaks[stage["name"]] = max(peaks[stage["name"]], memory(process))
        time.sleep(1)
    if process.returncode:
        sys.exit(f"The run on {corpus} failed.")
    seconds, state = time.perf_counter() - start, status(workspace)
    release = workspace.releases / state["live"]

    def cell(seconds: float, memory: int, folder: Path) -> str:
        return f"{seconds:.0f} s, {memory / 1e9:.1f} GB, {size_of(folder) / 1e6:,.0f} MB on disk"

    column = {"Pairs": f"{read_json(release / 'release.json')['counts']['pairs']:,}"}
    for stage in state["stages"]:
        if stage["state"] == "ran":
            name, folder = stage["name"], workspace.stage(stage["name"])
            column[f"`{name}`"] = cell(stage["seconds"], peaks[name], folder)
    column["The whole run"] = cell(seconds, max(peaks.values()), workspace.root)
    for path in sorted(release.glob("index/*.json")):
        column[f"Recall at 5, {path.stem}"] = str(read_json(path).get("recall_at_5", "exact"))
    return column


def serve(workspace: Workspace, queries: Path) -> dict[str, Any]:
    whole = timed(run, HUIYING, "reply", "你在哪过年", "--workspace", workspace.root)
    figures = {"`huiying reply`, a whole process (s)": whole}
    for system in ("default", "paper"):
        (taken,) = milliseconds([ours(workspace.root, system, queries)], 50)
        figures[f"A `{system}` reply, median (ms)"] = taken
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="for the workspaces")
    parser.add_argument("queries", type=Path, help="a query on each line")
    parser.add_argument("corpora", type=Path, nargs="+")
    given = parser.parse_args()
    workspaces = {path.name: Workspace.at(given.folder / path.stem) for path in given.corpora}
    columns = {path.name: build(path, workspaces[path.name]) for path in given.corpora}
    print(json.dumps(columns), file=sys.stderr)
    contenders = {n: lambda _, w=w: serve(w, given.queries) for n, w in workspaces.items()}
    for name, rounds in interleaved(contenders, ROUNDS).items():
        columns[name] |= {row: f"{median(r[row] for r in rounds):.3g}" for row in rounds[0]}
    print("| |", " | ".join(columns), "|\n|---|" + "---|" * len(columns))
    for row in next(iter(columns.values())):
        print(f"| {row} |", " | ".join(column.get(row, "") for column in columns.values()), "|")


if __name__ == "__main__":
    main()
