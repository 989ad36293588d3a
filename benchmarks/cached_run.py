"""Time a fully cached `huiying run` against a Prefect flow of as many empty tasks.

    python benchmarks/cached_run.py [ROUNDS]

Both are whole processes, on one server that is already up.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from huiying.flows.server.process import address_file, environment, owning, server
from huiying.pipeline.runtime.ports import free_port
from huiying.storage.files import read_json, write_json
from huiying.storage.workspace import Workspace

HUIYING_RUN = [sys.executable, "-c", "from huiying.app.cli import main; main()", "run"]
EMPTY_FLOW = """
import sys
from prefect import flow, task

@task
def nothing():
    pass

@flow
def empty():
    for _ in range(int(sys.argv[1])):
        nothing()

empty()
"""
SETTLE_SECONDS = 6  # the server records a run's events after its process has ended


def seconds(command: list[str], folder: Path, settings: dict[str, str]) -> float:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("HUIYING_", "PREFECT_"))}
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=inherited | settings, capture_output=True, check=True)
    elapsed = time.perf_counter() - start
    time.sleep(SETTLE_SECONDS)
    return elapsed


def measure(rounds: int, folder: Path | None = None) -> dict[str, list[float]]:
    """Wall seconds in each round. The sample is built in `folder`, unless it is there already."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = folder or Path(scratch)
        workspace, port = Workspace.at(folder / "workspace"), free_port()
        settings = environment(workspace, port)
        with owning(workspace), server(workspace, port):
            write_json(address_file(workspace), settings)
            seconds(HUIYING_RUN, folder, {})
            tasks = len(read_json(workspace.last_run)["stages"])
            empty = [sys.executable, "-c", EMPTY_FLOW, str(tasks)]
            seconds(empty, folder, settings)
            times: dict[str, list[float]] = {"huiying": [], "empty flow": []}
            for _ in range(rounds):
                times["huiying"].append(seconds(HUIYING_RUN, folder, {}))
                stages = read_json(workspace.last_run)["stages"]
                if ran := [stage["name"] for stage in stages if stage["state"] == "ran"]:
                    raise RuntimeError(f"Not cached: {', '.join(ran)}")
                times["empty flow"].append(seconds(empty, folder, settings))
    return times


if __name__ == "__main__":
    found = measure(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
    for name, values in found.items():
        print(f"{name}: {median(values):.2f} s ({min(values):.2f} to {max(values):.2f})")
    ratios = [ours / theirs for ours, theirs in zip(*found.values(), strict=True)]
    print(f"ratio: {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
