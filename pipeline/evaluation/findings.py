"""All that an evaluation found, as the JSON that stands beside its report."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from ...storage.cache import Output
from ...storage.files import value_digest
from .bootstrap import Draws, Estimate, differences, estimates
from .catalog import kind, label, signatures
from .claims import PUBLISHED, verdicts
from .headline import headline

EXAMPLES = 12
DIGEST = 12  # characters of a digest in a signature


def findings(
    about: Mapping[str, Any], networks: Mapping[str, Output], scores: Output | None
) -> dict[str, Any]:
    """`about` is what the stage knows of the release and the corpus."""
    draws = read_draws(scores) if scores else {}
    trained = {name: training(output) for name, output in networks.items()}
    counts = about["counts"]
    found = {name: about[name] for name in ("release", "preset", "system")} | {
        "test_pairs": counts["test"]["scored"],
        "train_pairs": counts["train"],
        "headline": headline(draws, about["system"], counts),
        "training": trained,
        "audit": {part: counts[part] for part in ("valid", "test")},
        "funnel": funnel(about["cleaning"], counts),
        "table": {},
    }
    if not scores:
        return found
    facts = scores.json("facts.json")
    vocabularies = [networks[name].digests["vocabulary.json"] for name in facts["perplexity"]]
    return found | {
        "table": {name: table_row(name, row, facts) for name, row in draws.items()},
        "differences": [
            {"system": one, "against": other, "metrics": plain(differences(draws[one], row))}
            for one in draws
            for other, row in draws.items()
            if worth_comparing(one, other)
        ],
        "perplexity": {name: perplexity(row) for name, row in facts["perplexity"].items()},
        "history": {kind: from_lists(row) for kind, row in facts["history"].items()},
        "triage": facts["triage"],
        "published": PUBLISHED,
        "claims": verdicts([draws], [trained]),
        "examples": examples(scores, facts["paper_examples"]),
        "signatures": signatures(
            about["test_digest"][:DIGEST],
            counts["test"]["scored"],
            value_digest(sorted(set(vocabularies)))[:DIGEST],
            f"device:{facts['device']}|threads:{facts['threads']}",
        ),
    }


def read_draws(scores: Output) -> dict[str, Draws]:
    draws: dict[str, Draws] = defaultdict(dict)
    for row in pq.read_table(scores.file("draws.parquet").checked()).to_pylist():
        draws[row["system"]][row["metric"]] = np.array(row["draws"])
    return dict(draws)


def plain(found: Mapping[str, Estimate]) -> dict[str, dict[str, Any]]:
    return {name: estimate._asdict() for name, estimate in found.items()}


def from_lists(draws: Mapping[str, list[float]]) -> dict[str, dict[str, Any]]:
    return plain(estimates({name: np.array(values) for name, values in draws.items()}))


def table_row(name: str, draws: Draws, facts: Mapping[str, Any]) -> dict[str, Any]:
    row = {"label": label(name), "kind": kind(name), "metrics": plain(estimates(draws))}
    return row | {fact: facts[fact].get(name) for fact in ("sources", "latency")}


def worth_comparing(one: str, other: str) -> bool:
    if kind(one) == "ablation":
        return other == "paper"
    return one in ("default", "paper") and one != other and kind(other) in ("system", "control")


def perplexity(row: Mapping[str, list[float]]) -> dict[str, Any]:
    return from_lists({**row, "difference": np.subtract(row["shuffled"], row["right"]).tolist()})


def training(network: Output) -> dict[str, Any]:
    history = network.json("history.json")
    epochs = history["step"] / history["steps_per_epoch"]
    kept = {name: history[name] for name in ("device", "step", "best_step", "seconds", "curve")}
    timing = {"epochs": epochs, "seconds_per_epoch": history["seconds"] / epochs}
    return kept | timing | {"shape": network.json("network.json")}


def funnel(cleaning: Mapping[str, int], counts: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each step's change to the number of pairs, and how many that leaves."""
    dropped = {reason: pairs for reason, pairs in cleaning.items() if reason != "kept"}
    steps = [
        ("read", sum(cleaning.values())),
        *((reason, -pairs) for reason, pairs in (*dropped.items(), *counts["dropped"].items())),
        ("curated", counts["curated"]),
        ("not_trained_on", counts["train"] - counts["pairs"]),
    ]
    left = np.cumsum([change for _, change in steps]).tolist()
    return [
        {"step": step, "change": change, "left": pairs}
        for (step, change), pairs in zip(steps, left, strict=True)
        if change
    ]


def examples(scores: Output, papers: Mapping[str, Mapping[str, str]]) -> list[dict[str, Any]]:
    """Test queries drawn with a fixed seed, and then the paper's own two."""
    frame = pq.read_table(scores.file("replies.parquet").checked()).to_pandas()
    replies = frame.pivot(index="example", columns="system", values="reply")
    drawn = replies.sample(min(EXAMPLES, len(replies)), random_state=0)
    return [
        *(
            {"query": row["echo"], "replies": {name: row[name] for name in ("people", *papers)}}
            for _, row in drawn.iterrows()
        ),
        *(
            {"query": query, "replies": {name: said[query] for name, said in papers.items()}}
            for query in papers["paper"]
        ),
    ]
