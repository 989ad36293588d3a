"""What the rows share: running contenders, taking turns, and the lines of the table."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from huiying.pipeline.runtime.ports import free_port

HERE = Path(__file__).resolve().parent
HUIYING = Path(sys.executable).with_name("huiying")
CPU_ONLY = {"CUDA_VISIBLE_DEVICES": ""}


class NotMeasured(Exception):
    """A row lacks the hardware or the input that it needs."""


@dataclass
class Line:
    work: str
    against: str
    unit: str
    ours: Sequence[float]  # a figure for each round
    theirs: Sequence[float] = ()

    def cells(self) -> list[str]:
        ratios = [theirs / ours for ours, theirs in zip(self.ours, self.theirs, strict=False)]
        if self.unit.endswith("/s"):
            ratios = [1 / ratio for ratio in ratios]
        figures = spread(self.ours, self.unit), spread(self.theirs, self.unit), spread(ratios, "×")
        return [self.work, self.against, *figures, str(len(self.ours))]


@dataclass
class Row:
    lines: list[Line]
    notes: list[str] = field(default_factory=list)
    raw: Any = None


def spread(values: Sequence[float], unit: str) -> str:
    """The median, then the least and the most."""
    if not values:
        return ""
    low, middle, high = (f"{float(f'{f(values):.3g}'):,g}" for f in (min, median, max))
    return f"{middle} {unit}" + (f" ({low}–{high})" if len(values) > 1 else "")


def given(options: Any, *names: str) -> None:
    if missing := [f"--{name}" for name in names if not getattr(options, name)]:
        raise NotMeasured(f"give {' and '.join(missing)}")


def interleaved(contenders: Mapping[str, Callable[[int], Any]], rounds: int) -> dict[str, list]:
    """Each contender's result for each round. They take turns at going first."""
    names = list(contenders)
    results: dict[str, list] = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            print(f"  round {number + 1} of {rounds}: {name}", file=sys.stderr)
            results[name].append(contenders[name](number))
    return results


def run(
    *command: Any, environment: Mapping[str, str] | None = None, **how: Any
) -> subprocess.CompletedProcess[str]:
    words, variables = [*map(str, command)], {**os.environ, **(environment or {})}
    done = subprocess.run(words, env=variables, capture_output=True, encoding="utf-8", **how)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr[-3000:]}")
    return done


def leave_own_settings() -> None:
    """Drop the variables that could lead to a real workspace or server."""
    for name in [name for name in os.environ if name.startswith(("HUIYING_", "PREFECT_"))]:
        del os.environ[name]


@contextmanager
def prefect_up(folder: Path) -> Iterator[None]:
    """`huiying up` in this folder, for as long as the block lasts."""
    up = [HUIYING, "up", "--port", str(free_port())]
    with subprocess.Popen(up, cwd=folder, stderr=subprocess.PIPE) as server:
        try:
            if not any(b"Prefect is up" in line for line in server.stderr or ()):
                raise RuntimeError("`huiying up` did not start.")
            yield
        finally:
            server.send_signal(signal.SIGINT)
            server.communicate()


def timed(work: Callable[..., Any], *arguments: Any, **how: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **how)
    return time.perf_counter() - start


def reported(*command: Any, environment: Mapping[str, str] | None = None) -> Any:
    """The JSON that a contender prints last."""
    return json.loads(run(*command, environment=environment).stdout.split("\n")[-2])


def write_json(path: Path, content: Any) -> Path:
    path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
    return path
