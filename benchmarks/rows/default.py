"""A `default` reply, against ChatterBot on the same pairs."""

import hashlib
import json
from argparse import Namespace
from pathlib import Path

import numpy as np
from environments import python_of
from harness import HERE, Line, Row, given, interleaved, reported

from .replies import WARM, milliseconds, ours, query_files, stored_pairs


def measure(options: Namespace, scratch: Path) -> Row:
    given(options, "standard", "queries")
    sizes = [WARM + (5 if options.smoke else 100)] * options.rounds
    files = query_files(options, options.standard, scratch, sizes)
    pairs, file = stored_pairs(options.standard), scratch / "pairs.jsonl"
    lines = [f"{json.dumps(pair)}\n" for pair in pairs]
    file.write_text("".join(lines))
    digest = hashlib.sha256("".join(sorted(lines)).encode()).hexdigest()
    python, script = python_of("chatterbot", options.peers), HERE / "peers" / "reply_chatterbot.py"
    database = options.peers / f"chatterbot-{digest[:12]}.db"
    contenders = {
        "ours": lambda number: ours(options.standard, "default", files[number]),
        "chatterbot": lambda number: reported(python, script, database, file, files[number]),
    }
    raw = interleaved(contenders, options.rounds)
    work, against = f"A `default` reply, {len(pairs):,} pairs", "ChatterBot with a jieba tagger"
    pooled = [[s * 1000 for r in results for s in r["seconds"][WARM:]] for results in raw.values()]
    tails = np.percentile(pooled, 99, axis=1)
    return Row(
        [
            Line(f"{work}, {name}", against, "ms", *(milliseconds(r, at) for r in raw.values()))
            for name, at in (("median", 50), ("99th percentile", 99))
        ],
        [
            f"over all {len(pooled[0])} queries the 99th percentile is {tails[0]:.0f} ms against "
            f"{tails[1]:.0f} ms, {tails[1] / tails[0]:.1f} times."
        ],
        raw,
    )
