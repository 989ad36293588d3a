"""Write an experiment's results: a report over all seeds, its tables and plots, and replies."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...storage.cache import File, Output
from ...storage.covered import IDS
from ...storage.experiments import REPLIES, SUMMARY
from ...storage.files import write_json
from ..corpus.writers import write_rows
from ..evaluation.bootstrap import Draws
from ..evaluation.charts import save_chart
from ..evaluation.claims import verdicts
from ..evaluation.findings import read_draws
from ..evaluation.headline import headline
from ..evaluation.report import write_pages
from ..evaluation.sections import named_sections
from ..evaluation.seeds import over_seeds, pooled_draws
from .tables import write_tables

HEADLINE_FIGURES = {"bleu_2": "BLEU-2", "gain": "gain", "distinct_2": "Distinct-2"}
FIGURE_PARTS = ("value", "sd", "low", "high")

Findings = dict[str, Any]


def write_results(by_seed: Mapping[int, Sequence[Output]], test: File, folder: Path) -> None:
    """Each seed has the outputs of `evaluate`: its scores, if it has any, and then its report."""
    reports = {seed: outputs[-1].json("report.json") for seed, outputs in by_seed.items()}
    scores = {seed: outputs[0] for seed, outputs in by_seed.items() if len(outputs) > 1}
    found = gathered(reports, [read_draws(output) for output in scores.values()])
    if len(scores) > 1:
        found["perplexity"] = perplexities(
            [output.json("facts.json") for output in scores.values()]
        )
    write_pages(found, folder)
    sections = named_sections(found)
    write_tables(sections, folder / "tables")
    (folder / "plots").mkdir()
    for chart in (chart for section in sections.values() for chart in section.charts):
        save_chart(chart, folder / "plots")
    if scores:
        write_rows(figure_rows(found), folder / "figures.csv")
        pq.write_table(all_replies(scores, test), folder / REPLIES)
    write_json(folder / SUMMARY, summary(found))


def gathered(reports: Mapping[int, Findings], draws: Sequence[Mapping[str, Draws]]) -> Findings:
    """The first seed's findings, with every score and verdict taken over all the seeds."""
    first, *_ = each = list(reports.values())
    seeds = [
        {"seed": seed, "release": report["release"], "claims": report.get("claims", [])}
        for seed, report in reports.items()
    ]
    if len(draws) < 2:
        return first | {"seeds": seeds}

    def figures(system: str, against: str | None = None) -> dict[str, Any]:
        shared = [m for m in draws[0][system] if not against or m in draws[0][against]]
        return {
            m: over_seeds([one[system][m] - (one[against][m] if against else 0) for one in draws])
            for m in shared
        }

    def sources(name: str) -> Counter[str] | None:
        return sum((Counter(one["table"][name]["sources"]) for one in each), Counter()) or None

    means = {name: pooled_draws([one[name] for one in draws]) for name in draws[0]}
    return first | {
        "seeds": seeds,
        "headline": headline(means, first["system"], first["audit"]),
        "table": {
            name: row | {"metrics": figures(name), "sources": sources(name)}
            for name, row in first["table"].items()
        },
        "differences": [
            row | {"metrics": figures(row["system"], row["against"])}
            for row in first["differences"]
        ],
        "claims": verdicts(draws, [report["training"] for report in each]),
    }


def perplexities(facts: Sequence[Findings]) -> Findings:
    """Each generator's perplexities over the seeds, from each seed's `facts.json`."""
    found = {}
    for network in facts[0]["perplexity"]:
        right, shuffled = (
            np.array([one["perplexity"][network][context] for one in facts])
            for context in ("right", "shuffled")
        )
        rows = {"right": right, "shuffled": shuffled, "difference": shuffled - right}
        found[network] = {name: over_seeds([*draws]) for name, draws in rows.items()}
    return found


def figure_rows(found: Findings) -> list[list[str]]:
    """Every score as unrounded numbers, for a script or a spreadsheet."""
    rows = [
        [system, metric, *("" if figure.get(p) is None else repr(figure[p]) for p in FIGURE_PARTS)]
        for system, row in found["table"].items()
        for metric, figure in row["metrics"].items()
    ]
    return [["system", "metric", *FIGURE_PARTS], *rows]


def all_replies(scores: Mapping[int, Output], test: File) -> pa.Table:
    """Every seed's replies, each with its test pair's post and author for `forget` to find."""
    pairs, tables = pq.read_table(test.checked()), []
    for seed, output in scores.items():
        table = pq.read_table(output.file(REPLIES).checked())
        table = table.add_column(0, "seed", pa.repeat(seed, len(table)))
        for name in (name for name in IDS if name in pairs.column_names):
            table = table.append_column(name, pairs[name].take(table["example"]))
        tables.append(table)
    return pa.concat_tables(tables)


def summary(found: Findings) -> dict[str, Any]:
    """What `huiying status` shows. It holds none of the corpus's text."""
    metrics = found["table"][found["system"]]["metrics"] if found["table"] else {}
    return {name: found[name] for name in ("preset", "system", "train_pairs", "test_pairs")} | {
        "seeds": [one["seed"] for one in found["seeds"]],
        "releases": [one["release"] for one in found["seeds"]],
        "figures": {title: metrics[n] for n, title in HEADLINE_FIGURES.items() if n in metrics},
        "claims": Counter(claim["verdict"] for claim in found.get("claims", ())),
    }
