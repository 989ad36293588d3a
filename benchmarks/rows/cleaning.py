"""Reading, cleaning and segmenting, against one plain jieba pass over the same pairs."""

import math
import sys
from argparse import Namespace
from pathlib import Path

from harness import HERE, Line, Row, given, run


def measure(options: Namespace, scratch: Path) -> Row:
    given(options, "corpus")
    raw = []
    for _ in range(math.ceil(options.rounds / 3)):  # a round takes a minute
        lines = run(sys.executable, HERE / "cleaning.py", *options.corpus).stdout.splitlines()
        raw.append({line[:12].strip(): line[12:].strip() for line in lines})
    ours, theirs = ([float(r[name].split()[0]) for r in raw] for name in ("together", "jieba.lcut"))
    work = f"Reading, cleaning and segmenting {raw[0]['pairs']} pairs, on all cores"
    line = Line(work, "One `jieba.lcut` pass, on one core", "s", ours, theirs)
    return Row([line], [f"peak memory {raw[0]['peak memory']}."], raw)
