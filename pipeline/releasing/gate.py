"""The gate: whether a candidate is worse than the live release, on pairs hidden from both."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...storage.cache import File, Output
from ...storage.releases import Release
from ..evaluation.bootstrap import MIN_EXAMPLES
from ..runtime.request import RequestedRun
from .answers import ANSWERS, PAIRS, answers
from .measures import judge, leeway, networks

SAMPLES = 20


@dataclass(frozen=True)
class Comparison:
    faults: list[str]  # why the candidate must not go live
    note: str
    outputs: list[Output] = field(default_factory=list)
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


def compare(run: RequestedRun, live: Release, candidate: Release) -> Comparison:
    valid = live.files["valid.parquet"]
    if (held := pq.read_metadata(valid.checked()).num_rows) < MIN_EXAMPLES:
        note = f"Not compared: the live release has {held} validation pairs, under {MIN_EXAMPLES}."
        return Comparison([], note)
    # With the same scoring function only the stored pairs can be at fault, which is quicker to see.
    rescored = scorer(live) != scorer(candidate)
    # Other networks may have trained on some of these pairs, if the split's settings changed.
    known = trained_on(candidate, valid) if rescored else []
    if (held := held - len(known)) < MIN_EXAMPLES:
        note = "it trained on the live release's validation pairs"
        return Comparison([], f"Not compared: {note}.") if run.by_hand else Comparison([note], "")
    settings = run.settings.operations
    count = min(held, settings.gate_pairs if rescored else settings.refresh_gate_pairs)
    outputs = [answers(run, one, valid, known, count, rescored) for one in (live, candidate)]
    pairs = pq.read_table(outputs[0].file(PAIRS).checked()).to_pydict()
    old, new = (output.json(ANSWERS) for output in outputs)
    rows = judge(pairs["context"], pairs["response"], old, new, leeway(live, candidate))
    faults = [
        f"{row['measure']} went from {row['live']} to {row['candidate']}"
        for row in rows
        if row["verdict"] != "passed"
    ]
    samples = [
        {"query": query, "live": before, "candidate": after}
        for query, before, after in zip(
            pairs["context"], old["replies"], new["replies"], strict=True
        )
    ]
    tables = {"gate": rows, "sample replies": samples[:SAMPLES]}
    return Comparison(faults, f"Compared with {live.id} on {count:,} pairs.", outputs, tables)


def trained_on(release: Release, valid: File) -> list[int]:
    """The rows of `valid` whose threads the release's networks have learnt."""
    pairs = release.files["pairs.parquet"].checked()
    train = pq.read_table(pairs, columns=["thread_id"], filters=[("part", "=", "train")])
    threads = pq.read_table(valid.checked())["thread_id"]
    return np.flatnonzero(pc.is_in(threads, train["thread_id"].combine_chunks())).tolist()


def scorer(release: Release) -> list[str]:
    system = release.description["chat"]["system"]
    return [system, release.files["calibration.json"].digest, *networks(release)]
