"""Write the report: `report.html`, `report.json`, and `artifacts.json` for the Prefect UI."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...storage.cache import Output
from ...storage.files import write_json
from .catalog import METRICS, printed
from .findings import findings
from .sections import MAIN, Found, Section, repliers, sections


def write_report(
    about: Mapping[str, Any], networks: Mapping[str, Output], scores: Output | None, folder: Path
) -> None:
    found = findings(about, networks, scores)
    parts = sections(found)
    write_json(folder / "report.json", found)
    (folder / "report.html").write_text(html(found, parts), encoding="utf-8")
    shown = {"summary": summary(found), "tables": {"scores": score_rows(found)}}
    write_json(folder / "artifacts.json", shown)


def score_rows(found: Found) -> list[dict[str, Any]]:
    """The main scores as numbers, which is how the Prefect UI may be given them."""
    return [
        {"replier": row["label"]}
        | {
            METRICS[n].label: row["metrics"][n]["value"]
            for n in (*MAIN, "recall")
            if n in row["metrics"]
        }
        for row in (repliers(found) if found["table"] else ())
    ]


def figure(check: Found) -> str:
    return printed(check["estimate"], METRICS[check["metric"]].digits)


def provenance(found: Found) -> str:
    text = (
        f"Release {found['release']}, preset {found['preset']}, system {found['system']}. "
        f"Trained on {found['train_pairs']:,} pairs"
    )
    if not found["table"]:
        return f"{text}."
    return f"{text} and tested on {found['test_pairs']:,} others. Brackets hold 95% intervals."


def leaks(found: Found) -> str:
    test = found["audit"]["test"]
    count = test["exact_leaks"] + test["near_leaks"]
    return f"Test pairs left out because the training data gives them away: {count:,}." * (
        count > 0
    )


def summary(found: Found) -> str:
    """For the terminal."""
    headline = found["headline"]
    lines = [f"{headline['title']}. {headline['detail'] * (headline['state'] != 'good')}".strip()]
    if found["table"]:
        metrics = found["table"][found["system"]]["metrics"]
        figures = ", ".join(
            f"{METRICS[name].label} {metrics[name]['value']:{METRICS[name].digits}}"
            for name in ("bleu_2", "gain", "distinct_2", "echo", "top_10", "recall")
            if name in metrics
        )
        lines.append(f"{found['system']} on {found['test_pairs']:,} test pairs: {figures}")
    return "\n".join(filter(None, [*lines, leaks(found)]))


def html(found: Found, parts: list[Section]) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        found=found,
        sections=parts,
        figure=figure,
        provenance=provenance(found),
        leaks=leaks(found),
    )
