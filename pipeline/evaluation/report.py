"""Write the report: `report.html`, `report.json`, and `artifacts.json` for the Prefect UI."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...storage.cache import Output
from ...storage.files import write_json
from .catalog import METRICS, printed
from .findings import findings
from .sections import Found, Section, sections

AS_TABLES = ("Scores", "Published claims")  # these are table artifacts too, for sorting and export


def write_report(
    about: Mapping[str, Any], networks: Mapping[str, Output], scores: Output | None, folder: Path
) -> None:
    found = findings(about, networks, scores)
    parts = sections(found)
    write_json(folder / "report.json", found)
    (folder / "report.html").write_text(html(found, parts), encoding="utf-8")
    tables = {
        part.title: [{title or "Replier": cell for title, cell in row.items()} for row in part.rows]
        for part in parts
        if part.title in AS_TABLES
    }
    pages = {"report": markdown(found, parts)}
    write_json(
        folder / "artifacts.json", {"summary": summary(found), "tables": tables, "pages": pages}
    )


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


def markdown(found: Found, parts: list[Section]) -> str:
    headline = found["headline"]
    blocks = [f"# {headline['title']}", f"{headline['detail']} {leaks(found)}", provenance(found)]
    blocks += [
        f"- **{check['question']} {check['answer']}.** "
        f"{check['label']} {figure(check)}. {check['scale']}"
        for check in headline["checks"]
    ]
    for part in parts:
        blocks += [f"## {part.title}", part.note]
        if part.image:
            blocks.append(f"![{part.title}]({part.image})")
        elif part.style == "corpus":
            blocks += ["\n".join(fenced(row)) for row in part.rows]
        else:
            lines = [[*part.rows[0]], ["---"] * len(part.rows[0]), *map(dict.values, part.rows)]
            cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
            blocks.append("\n".join(f"| {' | '.join(line)} |" for line in cells))
    return "\n\n".join(blocks)


def fenced(row: Mapping[str, str]) -> list[str]:
    """A code block, since escaped text could still be turned into links."""
    lines = [f"{title}: {' '.join(text.split())}" for title, text in row.items()]
    fence = "```" + max(re.findall("`+", " ".join(lines)), key=len, default="")
    return [f"{fence}text", *lines, fence]
