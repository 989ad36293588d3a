"""Time each feature once, through the command line, Python, HTTP and Prefect, with `demo`."""

import argparse
import csv
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import httpx
from harness import HERE, HUIYING, leave_own_settings, prefect_up, reported, run
from serving import started

from huiying.storage.workspace import Workspace

QUERIES = 100
SHEET = HERE / "data" / "studio" / "faq.tsv"
MESSAGES = SHEET.with_name("messages.tsv")
NEW_ROW = "可以带鹦鹉来吗\t可以，请放在笼子里。\n"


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


def build(corpus: list[Path]) -> dict[str, str]:
    """Build a bot of the corpus and a sheet. Returns a reply for each of some contexts."""
    command("`init`", "init")
    lines = command("`pairs`", "pairs", *corpus, "--workspace", "apart").split("\n")[:-1]
    if not corpus:  # as a named file, since the sample itself never mixes with a curated answer
        corpus = [Path("sample.jsonl")]
        corpus[0].write_text("\n".join(lines), encoding="utf-8")
    shutil.copy(SHEET, SHEET.name)
    demo = "run", *corpus, "--curated", SHEET.name, "--preset", "demo"
    command("`run --dry-run`, nothing cached", *demo, "--dry-run")
    command("`run`, nothing cached", *demo)
    show_stages()
    command("`run`, all cached, no server up", *demo)
    command("`run --dry-run`, all cached", *demo, "--dry-run")
    command("`status`", "status")
    replies = {pair["context"]: pair["response"] for pair in map(json.loads, lines)}
    return dict(islice(replies.items(), QUERIES))


def customers(*kinds: str) -> list[str]:
    """Messages to the sheet's owner."""
    with MESSAGES.open(encoding="utf-8") as stream:
        rows = csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [row["message"] for row in rows if row["kind"] in kinds][:QUERIES]


def lines_file(lines: list[str], suffix: str = "txt") -> Path:
    (file := Path(f"lines.{suffix}")).write_text("\n".join(lines), encoding="utf-8")
    return file


def reply(queries: list[str], questions: list[str]) -> None:
    command("`reply`", "reply", queries[0])
    command("`reply`, a curated question", "reply", questions[0])
    command("`reply --system paper`", "reply", queries[0], "--system", "paper")
    command(f"`reply --file`, {len(queries)} queries", "reply", "--file", lines_file(queries))
    command("`chat`, 10 turns", "chat", input="\n".join(queries[:10]))
    with clock("Python", "Start, import and `Bot.load`"):
        run(sys.executable, "-c", "from huiying.chat import Bot; Bot.load()")
    for name, system, texts in (
        ("`default`", "default", queries),
        ("`paper`", "paper", queries),
        ("a curated question", "default", questions),
    ):
        script = sys.executable, HERE / "ours_reply.py"
        first, *rest = reported(*script, "workspace", system, lines_file(texts))["seconds"]
        show("Python", f"`Bot.reply`, {name}, the first", first)
        show("Python", f"`Bot.reply`, {name}, median", median(rest))


def serve(queries: list[str], questions: list[str]) -> None:
    start = time.perf_counter()
    with (
        started(Workspace.at("workspace"), "--keep-missed") as (url, _),
        httpx.Client(base_url=url, trust_env=False, timeout=120) as client,
    ):

        def ask(path: str, body: Any = None) -> float:
            response = client.request("POST" if body else "GET", path, json=body)
            return response.raise_for_status().elapsed.total_seconds()

        ask("/health")
        show("HTTP", "`serve`, until it answers", time.perf_counter() - start)
        show("HTTP", "`/reply`, the first", ask("/reply", {"query": queries[0]}))
        for name, texts in (("", queries[1:]), (", a curated question", questions)):
            waits = (ask("/reply", {"query": text}) for text in texts[::2])
            show("HTTP", f"`/reply`{name}, median", median(waits))
            messages = ([{"role": "user", "content": text}] for text in texts[1::2])
            path = "/v1/chat/completions"
            waits = (ask(path, {"model": "default", "messages": one}) for one in messages)
            show("HTTP", f"`{path}`{name}, median", median(waits))
        for text in customers("near_miss", "unlisted"):  # for `missed` to list
            ask("/reply", {"query": text})
        for path in ("/", "/health", "/metrics", "/report"):
            show("HTTP", f"`{path}`", ask(path))


def inspect() -> None:
    command("`doctor`", "doctor")
    command("`check`, each row of the sheet", "check", SHEET.name)
    command("`missed`", "missed")
    command("`missed --output`", "missed", "--output", "missed.xlsx")
    command("`export`, as JSON lines", "export", "exported.jsonl")


def prefect() -> None:
    def deployment(feature: str, name: str) -> None:
        with clock("Prefect", f"`deployment run --watch`, {feature}"):
            watch = "--watch", "--watch-interval=1"
            run(sys.executable, "-m", "prefect", "deployment", "run", name, *watch)

    with ExitStack() as stack:
        with clock("Prefect", "`up`, until it is ready"):
            stack.enter_context(prefect_up(Path.cwd()))
        deployment("all cached", "full-pipeline/default")
        deployment("a refresh with nothing new", "refresh/daily")
        command("`run`, all cached, server up", "run", "--preset", "demo")
        with clock("Prefect", "`up`, stopping"):
            stack.close()


def operate(context: str, unseen: dict[str, str], experiment: bool) -> None:
    command("`refresh`, nothing new", "refresh")
    with Path(SHEET.name).open("a", encoding="utf-8") as sheet:
        sheet.write(NEW_ROW)
    command("`refresh`, one new curated answer", "refresh")
    show_stages()
    pairs = lines_file(
        [json.dumps({"query": q, "reference": r}) for q, r in unseen.items()], "jsonl"
    )
    command(f"`compare`, {len(unseen)} pairs", "compare", "previous", "live", "--pairs", pairs)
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
    leave_own_settings()
    print("| Through | Feature | Seconds |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        stored = build(corpus)
        unseen = {f"那个{context[:40]}呢": response for context, response in stored.items()}
        queries, questions = list(unseen), customers("paraphrase")
        reply(queries, questions)
        serve(queries, questions)
        inspect()
        prefect()
        operate(max(stored, key=len), unseen, options.experiment)


if __name__ == "__main__":
    main()
