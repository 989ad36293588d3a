"""A fully cached run of the sample, against a Prefect flow of as many empty tasks."""

from argparse import Namespace
from pathlib import Path

import cached_run
from harness import Line, Row


def measure(options: Namespace, scratch: Path) -> Row:
    raw = cached_run.measure(options.rounds, scratch)
    work, against = "A fully cached run, server up", "A Prefect flow of as many empty tasks"
    return Row([Line(work, against, "s", raw["huiying"], raw["empty flow"])], [], raw)
