"""Sharing the cores: two builds at once, and a server beside the weekly run."""

import json
import math
import sys
import time
from argparse import Namespace
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

import httpx
import numpy as np
from harness import HUIYING, Line, Row, given, interleaved, prefect_up, run, timed
from serving import copy_twice, started

from huiying.storage.status import status
from huiying.storage.workspace import Workspace

from .replies import WARM, query_files

LONG_SPIN = {"GOMP_SPINCOUNT": "300000"}  # OpenMP's own
PAUSE = 0.03  # between requests, so that the trainer has the cores when one comes
TRAINER_START = 8  # seconds, with time to spare
ENDLESS = [f"generator.{name}=1000000" for name in ("steps", "epochs", "patience")]


def two_builds(options: Namespace, scratch: Path) -> Row:
    def build(variables: Mapping[str, str]) -> None:
        until = "read" if options.smoke else "promote"
        command = HUIYING, "run", "--preset", "demo", "--until", until
        run(*command, cwd=mkdtemp(dir=scratch), environment=variables)

    def at_once(*builds: Mapping[str, str]) -> None:
        with ThreadPoolExecutor() as threads:
            list(threads.map(build, builds))

    contenders = {
        "two": lambda _: timed(at_once, {}, {}),
        "one": lambda _: timed(at_once, {}),
        "one, long spin": lambda _: timed(at_once, LONG_SPIN),
    }
    raw = interleaved(contenders, math.ceil(options.rounds / 3))
    lines = [
        Line("Two builds of the sample at once", "One build", "s", raw["two"], raw["one"]),
        Line("One build", "With OpenMP's long spin", "s", raw["one"], raw["one, long spin"]),
    ]
    return Row(lines, [f"two take {median(raw['two']) / median(raw['one']):.2f} times one."], raw)


def busy_server(options: Namespace, scratch: Path) -> Row:
    given(options, "standard", "queries")
    size = WARM + (5 if options.smoke else 250)
    idle, busy = query_files(options, options.standard, scratch, [size] * 2)
    copy_twice(Workspace.at(options.standard), served := Workspace.at(scratch / "served"))
    with started(served, **LONG_SPIN) as (url, _):
        raw = {"long spin": latencies(url, idle)}
    with started(served) as (url, _):
        raw["idle"] = latencies(url, idle)
        with prefect_up(scratch):
            training = start_weekly(scratch)
            raw["busy"] = latencies(url, busy)
            if not is_training(training):
                raise RuntimeError("The training stopped while the server was timed.")
    p50, p99 = ({name: [float(np.percentile(raw[name], at))] for name in raw} for at in (50, 99))
    work = "A served reply while the weekly run trains"
    lines = [
        Line(f"{work}, 99th percentile", "Idle", "ms", p99["busy"], p99["idle"]),
        Line(f"{work}, median", "Idle", "ms", p50["busy"], p50["idle"]),
        Line(
            "The same idle, median", "With OpenMP's long spin", "ms", p50["idle"], p50["long spin"]
        ),
    ]
    ratio = p99["busy"][0] / p99["idle"][0]
    return Row(lines, [f"the 99th percentile is {ratio:.2f} times its idle figure."], raw)


def latencies(url: str, queries: Path) -> list[float]:
    """The milliseconds that one client waits for each reply."""
    waits = []
    with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
        for query in queries.read_text("utf-8").splitlines():
            time.sleep(PAUSE)
            waits.append(client.post("/reply", json={"query": query}).raise_for_status().elapsed)
    return [wait.total_seconds() * 1000 for wait in waits[WARM:]]


def start_weekly(folder: Path) -> Workspace:
    """Have the weekly deployment train `standard`'s generator on the sample, without end."""
    overrides = [*ENDLESS, "retriever.steps=1", "word2vec.epochs=1", "triage.encoder=none"]
    parameters = {"preset": "standard", "until": "generator", "overrides": overrides}
    deployment = "deployment", "run", "full-pipeline/weekly", "--params", json.dumps(parameters)
    run(sys.executable, "-m", "prefect", *deployment, cwd=folder)
    workspace, deadline = Workspace.at(folder / "workspace"), time.monotonic() + 600
    while not is_training(workspace):
        if (record := status(workspace)["run"] or {}).get("error") or time.monotonic() > deadline:
            raise RuntimeError(f"The weekly run did not start training: {record}")
        time.sleep(0.5)
    time.sleep(TRAINER_START)
    return workspace


def is_training(workspace: Workspace) -> bool:
    return ("generator", "running") in [
        (s["name"], s["state"]) for s in status(workspace)["stages"]
    ]
