"""A run's one artifact: its stages, funnels, learning curves, scores and verdict."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast
from uuid import UUID

import httpx
from prefect import get_client, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.actions import ArtifactUpdate
from prefect.exceptions import PrefectException

from ..pipeline.runtime.record import RunRecord, StageRecord
from .redact import own_texts, redact, redact_table

CURVE = "learning curve"
LOSSES = {"train_loss": ("training", "#8a93a3"), "valid_loss": ("validation", "#2f81f7")}
WIDTH, HEIGHT, MARGIN = 480, 160, 44

Rows = Sequence[Mapping[str, Any]]


class Summary:
    """The artifact, rewritten as the run goes. The run goes on if the server does not take it."""

    def __init__(self, record: RunRecord) -> None:
        self.record = record
        self.id: UUID | None = None
        self.page = ""

    def publish(self, headline: str) -> None:
        """Show the run as it now stands, under a headline that is already redacted."""
        device = redact(self.record.about["device"] or "")
        page = "\n\n".join([headline, device, *sections(list(self.record.stages.values()))])
        if page == self.page:
            return
        try:
            if self.id:
                with get_client(sync_client=True) as client:
                    client.update_artifact(self.id, ArtifactUpdate(data=page))
            else:
                self.id = cast(UUID, create_markdown_artifact(page, key="summary"))
            self.page = page
        except (httpx.HTTPError, PrefectException) as error:
            get_run_logger().warning("The summary was not saved: %s", type(error).__name__)


def sections(stages: Sequence[StageRecord]) -> Iterator[str]:
    def state(stage: StageRecord) -> str:
        return f"running, {stage.share:.0%}" if stage.state == "running" else stage.state

    yield table([{"stage": s.name, "state": state(s), "seconds": s.seconds} for s in stages])
    for stage in stages:
        for title, rows in stage.tables.items():
            if title in own_texts() and (shown := redact_table(rows)):
                yield f"### {stage.name}: {title}"
                yield chart(shown) if title == CURVE and len(shown) > 1 else table(shown)


def table(rows: Rows) -> str:
    def text(cell: Any) -> str:
        if isinstance(cell, float):
            return f"{cell:,.3f}".rstrip("0").rstrip(".")
        return f"{cell:,}" if isinstance(cell, int) else cell or ""

    lines = [list(rows[0]), ["---"] * len(rows[0]), *(map(text, row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def chart(curve: Rows) -> str:
    """Loss by step, as an image inside Markdown. Matplotlib would add a second to a cached run."""
    losses = [row[loss] for row in curve for loss in LOSSES if row.get(loss) is not None]
    low, high, steps = min(losses), max(losses), curve[-1]["step"]
    labels = [
        (0, 10, f"{high:.2f}"),
        (0, HEIGHT, f"{low:.2f}"),
        (WIDTH - 30, HEIGHT + 20, f"step {steps:,}"),
    ]
    marks = [f'<text x="{x}" y="{y}" fill="gray">{text}</text>' for x, y, text in labels]
    marks.append(f'<path d="M{MARGIN} 0v{HEIGHT + 6}h{WIDTH}" fill="none" stroke="gray"/>')
    for at, (loss, (label, colour)) in enumerate(LOSSES.items()):
        points = " ".join(
            f"{MARGIN + WIDTH * row['step'] / steps:.0f},"
            f"{4 + HEIGHT * (high - row[loss]) / (high - low or 1):.0f}"
            for row in curve
            if row.get(loss) is not None
        )
        marks.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        marks.append(f'<text x="{WIDTH - 30}" y="{12 + 16 * at}" fill="{colour}">{label}</text>')
    size = f'width="{WIDTH + 2 * MARGIN}" height="{HEIGHT + 26}" style="font: 12px sans-serif"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(marks)}</svg>'
    return f"![Loss by step](data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()})"
