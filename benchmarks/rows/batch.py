"""`reply --file`, against the same queries one at a time in one process."""

import math
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from operator import eq
from pathlib import Path
from typing import Any

from harness import CPU_ONLY, HUIYING, Line, Row, given, interleaved, run, timed

from .replies import ours, query_files


def measure(options: Namespace, scratch: Path) -> Row:
    given(options, "standard", "queries")
    count = 20 if options.smoke else 2000
    one, many = query_files(options, options.standard, scratch, [1, count])

    def together(file: Path) -> list[str]:
        flags = "--file", file, "--system", "default", "--workspace", options.standard
        return run(HUIYING, "reply", *flags, environment=CPU_ONLY).stdout.splitlines()

    def alone(file: Path) -> list[str]:
        return ours(options.standard, "default", file)["replies"]

    def clocked(answer: Callable[[Path], list[str]], _: int) -> dict[str, Any]:
        """Start-up is the time of a process that answers one query."""
        start_up, start = timed(answer, one), time.perf_counter()
        replies = answer(many)
        whole = time.perf_counter() - start
        return {"with": whole, "without": whole - start_up, "replies": replies}

    together(one)  # brings the release into the page cache
    contenders = {"file": partial(clocked, together), "one at a time": partial(clocked, alone)}
    raw = interleaved(contenders, math.ceil(options.rounds / 3))  # a round takes minutes
    same = sum(map(eq, *(results[0]["replies"] for results in raw.values())))
    lines = [
        Line(
            f"`reply --file`, {count:,} queries, {kind} start-up",
            "`Bot.reply` in a loop",
            "s",
            *([result[kind] for result in results] for results in raw.values()),
        )
        for kind in ("with", "without")
    ]
    return Row(lines, [f"{same:,} of {count:,} replies are the same both ways."], raw)
