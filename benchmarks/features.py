"""Time each feature once, through the command line, Python, HTTP and Prefect, with `demo`."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import httpx
from harness import HERE, HUIYING, reported, run, timed
from serving import started

from huiying.pipeline.runtime.ports import free_port
from huiying.storage.workspace import Workspace

QUERIES = 100
CURATED = "context\tresponse\n你们几点关门\t晚上十点关门\n"


def show(through: str, feature: str, seconds: float) -> None:
    print(f"| {through} | {feature} | {seconds:.3g} |", flush=True)


@contextmanager
def clock(through: str, feature: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    show(through, feature, time.perf_counter() - start)


def command(feature: str, *arguments: Any, **how: Any) -> str:
    with clock("Command line", feature):
        return run(HUIYING, *arguments, **how).stdout


def status() -> dict[str, Any]:
    return json.loads(run(HUIYING, "status", "--json").stdout)


def show_stages() -> None:
    for stage in status()["stages"]:
        if stage["state"] == "ran":
            show("", f"of which `{stage['name']}`", stage["seconds"])


def build(corpus: list[Path]) -> list[str]:
    """Returns contexts of the corpus."""
    command("`init`", "init")
    lines = command("`pairs`", "pairs", *corpus, "--workspace", "apart").split("\n")[:-1]
    if not corpus:  # as a named file, since the sample itself never mixes with a curated answer
        corpus = [Path("sample.jsonl")]
        corpus[0].write_text("\n".join(lines), encoding="utf-8")
    demo = "run", *corpus, "--preset", "demo"
    command("`run --dry-run`, nothing cached", *demo, "--dry-run")
    command("`run`, nothing cached", *demo)
    show_stages()
    command("`run`, all cached, no server up", *demo)
    command("`run --dry-run`, all cached", *demo, "--dry-run")
    command("`status`", "status")
    return [*dict.fromkeys(json.loads(line)["context"] for line in lines)]


def reply(queries: list[str]) -> None:
    file = Path("queries.txt")
    file.write_text("\n".join(queries), encoding="utf-8")
    command("`reply`", "reply", queries[0])
    command("`reply --system paper`", "reply", queries[0], "--system", "paper")
    command(f"`reply --file`, {len(queries)} queries", "reply", "--file", file)
    command("`chat`, 10 turns", "chat", input="\n".join(queries[:10]))
    with clock("Python", "Start, import and `Bot.load`"):
        run(sys.executable, "-c", "from huiying.chat import Bot; Bot.load()")
    for system in ("default", "paper"):
        first, *rest = reported(sys.executable, HERE / "ours_reply.py", "workspace", system, file)[
            "seconds"
        ]
        show("Python", f"`Bot.reply`, `{system}`, the first", first)
        show("Python", f"`Bot.reply`, `{system}`, median", median(rest))


def serve(queries: list[str]) -> None:
    start = time.perf_counter()
    with (
        started(Workspace.at("workspace")) as (url, _),
        httpx.Client(base_url=url, trust_env=False, timeout=120) as client,
    ):

        def ask(path: str, body: Any = None) -> None:
            client.request("POST" if body else "GET", path, json=body).raise_for_status()

        ask("/health")
        show("HTTP", "`serve`, until it answers", time.perf_counter() - start)
        first, *rest = (timed(ask, "/reply", {"query": query}) for query in queries[::2])
        show("HTTP", "`/reply`, the first", first)
        show("HTTP", "`/reply`, median", median(rest))
        messages = ([{"role": "user", "content": query}] for query in queries[1::2])
        bodies = ({"model": "default", "messages": one} for one in messages)
        path = "/v1/chat/completions"
        show("HTTP", f"`{path}`, median", median(timed(ask, path, body) for body in bodies))
        for path in ("/", "/health", "/metrics", "/report"):
            show("HTTP", f"`{path}`", timed(ask, path))


def prefect() -> None:
    start, up = time.perf_counter(), [HUIYING, "up", "--port", str(free_port())]
    with subprocess.Popen(up, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            if not any(b"Prefect is up" in line for line in server.stdout or ()):
                sys.exit("`huiying up` did not start.")
            show("Prefect", "`up`, until it is ready", time.perf_counter() - start)
            with clock("Prefect", "`deployment run --watch`, all cached"):
                deployment = "deployment", "run", "full-pipeline/default", "--watch"
                run(sys.executable, "-m", "prefect", *deployment)
            command("`run`, all cached, server up", "run", "--preset", "demo")
        finally:
            with clock("Prefect", "`up`, stopping"):
                server.send_signal(signal.SIGINT)
                server.communicate()


def operate(context: str, experiment: bool) -> None:
    command("`refresh`, nothing new", "refresh")
    Path("curated.tsv").write_text(CURATED, encoding="utf-8")
    command("`refresh`, one new curated answer", "refresh", "--curated", "curated.tsv")
    show_stages()
    live = status()["live"]
    command("`rollback`", "rollback")
    command("`promote`", "promote", live)
    if experiment:
        command("`experiment`", "experiment")
        show_stages()
    command("`forget --text`", "forget", "--text", context, "--yes")
    command("`gc`", "gc")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="*", type=Path, help="default: the sample")
    parser.add_argument("--experiment", action="store_true", help="time that command too")
    options = parser.parse_args()
    corpus = [path.resolve() for path in options.corpus]
    for name in [name for name in os.environ if name.startswith(("HUIYING_", "PREFECT_"))]:
        del os.environ[name]  # they could lead to a real workspace or server
    print("| Through | Feature | Seconds |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        contexts = build(corpus)
        queries = [f"那个{context[:40]}呢" for context in contexts[:QUERIES]]  # none is stored
        reply(queries)
        serve(queries)
        prefect()
        operate(max(contexts[:QUERIES], key=len), options.experiment)


if __name__ == "__main__":
    main()
