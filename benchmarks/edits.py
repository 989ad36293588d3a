"""Time what a small change costs: an edited answer, 1% new pairs, and a forgotten text.

It works on a copy of the workspace, or on one that it builds from the corpus.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow.parquet as pq
from harness import HERE, HUIYING, run, timed

from huiying.storage.files import size_of

WORKSPACE = Path("workspace")  # where the commands look for it
SHEET = HERE / "data/studio/faq.tsv"
NEW_SHARE = 0.01

Command = list[Any]


def record(name: str) -> Any:
    return json.loads((WORKSPACE / name).read_bytes())


def stored(column: str) -> list[str]:
    """A column of the live release's pairs."""
    pairs = WORKSPACE / "releases" / record("live.json")["live"] / "pairs.parquet"
    return pq.read_table(pairs, columns=[column])[column].to_pylist()


def edited_answer() -> Command:
    """Change the last answer in a copy of the first sheet."""
    sheet, *others = map(Path, record("sources.json")["curated"])
    Path(sheet.name).write_text(sheet.read_text("utf-8").rstrip() + "谢谢。\n", "utf-8")
    return ["refresh", *(word for file in (sheet.name, *others) for word in ("--curated", file))]


def new_pairs() -> Command:
    """Add a file of pairs whose texts are new, each spliced from the halves of two stored ones."""

    def spliced(texts: list[str]) -> list[str]:
        step = round(1 / NEW_SHARE)
        both = zip(texts[::step], texts[step // 2 :: step], strict=False)
        return [" ".join((a[: len(a) // 2 + 1] + b[len(b) // 2 :]).split()) for a, b in both]

    pairs = zip(spliced(stored("context")), spliced(stored("response")), strict=True)
    lines = map("\t".join, [("context", "response"), *pairs])
    Path("new.tsv").write_text("\n".join(lines), "utf-8")
    return ["refresh", *record("sources.json")["corpus"], "new.tsv"]


def forgotten_text() -> Command:
    """Forget a long reply from the middle of the corpus."""
    replies = stored("response")
    return ["forget", "--yes", "--text", max(replies[len(replies) // 2 :][:20], key=len)]


ROWS: dict[str, tuple[str, Callable[[], Command]]] = {
    "edit": ("`refresh`, one edited curated answer", edited_answer),
    "new": ("`refresh`, 1% new pairs", new_pairs),
    "forget": ("`forget --text`", forgotten_text),
}


def measure(huiying: Path, rows: list[str]) -> None:
    reply = median(timed(run, huiying, "reply", "今天天气真好") for _ in range(3))
    print("| Work | Seconds | Times one `reply` | MB added | Stages over 0.2 s |")
    print("|---|---|---|---|---|")
    print(f"| `reply` | {reply:.3g} | 1 | | |", flush=True)
    for title, prepare in map(ROWS.__getitem__, rows):
        command, before, live = prepare(), size_of(WORKSPACE), record("live.json")["live"]
        seconds = timed(run, huiying, *command)
        if record("live.json")["live"] == live:
            sys.exit(f"{title} made no new release, so its time would mean nothing.")
        added = (size_of(WORKSPACE) - before) / 1e6
        stages = record("last-run.json")["stages"] if command[0] == "refresh" else []
        slow = ", ".join(f"{s['name']} {s['seconds']:.1f}" for s in stages if s["seconds"] > 0.2)
        figures = f"{seconds:.3g} | {seconds / reply:.1f} | {added:.1f}"
        print(f"| {title} | {figures} | {slow} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("--corpus", nargs="+", type=Path, help="built with `demo`, and a sheet")
    given.add_argument("--workspace", type=Path, help="built by the same huiying, with a TSV sheet")
    parser.add_argument("--huiying", type=Path, default=HUIYING, help="another installation's")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    options = parser.parse_args()
    huiying = options.huiying.absolute()
    corpus = [path.resolve() for path in options.corpus or ()]
    for name in [name for name in os.environ if name.startswith(("HUIYING_", "PREFECT_"))]:
        del os.environ[name]  # they could lead to a real workspace or server
    with tempfile.TemporaryDirectory() as scratch:
        if options.workspace:  # unlike copytree, cp keeps files shared
            run("cp", "-a", options.workspace.resolve(), scratch / WORKSPACE)
        with chdir(scratch):
            if corpus:
                run(huiying, "run", *corpus, "--curated", SHEET, "--preset", "demo")
            if "edit" in options.rows and not record("sources.json")["curated"]:
                run(huiying, "refresh", "--curated", SHEET)
            os.sync()  # or the first row would wait for the disk to take the copy
            measure(huiying, options.rows)


if __name__ == "__main__":
    main()
