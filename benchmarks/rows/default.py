"""A `default` reply with triage, against ChatterBot on the same pairs."""

import hashlib
import json
from argparse import Namespace
from collections import Counter
from pathlib import Path

import numpy as np
from environments import python_of
from harness import HERE, Line, Row, given, interleaved, reported

from huiying.app.commands.reply import read_queries
from huiying.pipeline.releasing.checks import SMALL_TALK

from .replies import WARM, ours, query_files, stored_pairs

AGAINST = "ChatterBot with a jieba tagger"


def measure(options: Namespace, scratch: Path) -> Row:
    given(options, "standard", "queries")
    count = 5 if options.smoke else 100
    files = query_files(options, options.standard, scratch, [WARM + count] * options.rounds)
    questions = read_queries(options.questions) if options.questions else []
    for number, queries in enumerate(files):
        with queries.open("a", encoding="utf-8") as stream:
            own = questions[number :: options.rounds][: WARM + count]
            stream.writelines(f"{line}\n" for line in own)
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
    sources = [np.array(result["sources"]) for result in raw["ours"]]
    places = [np.arange(len(each)) - WARM for each in sources]
    kinds = {
        # What triage answers by itself is quicker, and would flatter this figure.
        "small talk": [
            (at >= 0) & (at < count) & np.isin(got, SMALL_TALK)
            for at, got in zip(places, sources, strict=True)
        ],
        "a curated question": [at >= count + WARM for at in places] if questions else [],
    }
    row = Row([], [], raw)
    for kind, masks in kinds.items():
        if masks:
            add_kind(row, f"A `default` reply to {kind}, {len(pairs):,} pairs", masks)
    return row


def add_kind(row: Row, work: str, masks: list[np.ndarray]) -> None:
    """Add the times of the queries that each round's mask picks, and the replies' sources."""

    def picked(contender: str, field: str) -> list[np.ndarray]:
        rounds = zip(row.raw[contender], masks, strict=True)
        return [np.array(result[field])[mask] for result, mask in rounds]

    seconds = [picked(contender, "seconds") for contender in row.raw]
    for name, at in (("median", 50), ("99th percentile", 99)):
        figures = ([1000 * np.percentile(one, at) for one in rounds] for rounds in seconds)
        row.lines.append(Line(f"{work}, {name}", AGAINST, "ms", *figures))
    sources = Counter(np.concatenate(picked("ours", "sources")).tolist())
    row.notes.append(f"{work}: our replies' sources are {dict(sources)}.")
