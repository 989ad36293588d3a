"""The report's pictures, as data: URLs. They hold no corpus text, so they need no Chinese font."""

import base64
import io
from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from .catalog import NETWORK_LABELS

MARKERS = "osD^v<>P*X"  # hollow and of different shapes, since points often coincide


def learning_curves(training: Mapping[str, Any]) -> str:
    figure = Figure(figsize=(11, 2.9))
    panels = figure.subplots(1, len(training), squeeze=False)[0]
    for axes, (name, history) in zip(panels, training.items(), strict=True):
        for loss, title in (("train_loss", "training"), ("valid_loss", "validation")):
            if points := [(row["step"], row[loss]) for row in history["curve"] if loss in row]:
                axes.plot(*zip(*points, strict=True), marker=".", label=title)
        axes.axvline(history["best_step"], color="grey", linestyle=":", label="weights kept")
        axes.set(title=NETWORK_LABELS[name], xlabel="step")
    panels[0].set_ylabel("loss")
    panels[0].legend(frameon=False)
    return data_url(figure)


def relevance_and_diversity(table: Mapping[str, Any]) -> str:
    figure = Figure(figsize=(11, 4.2))
    axes = figure.subplots()
    rows = [row for row in table.values() if row["kind"] in ("system", "control")]
    for at, row in enumerate(rows):
        x, y, colour = row["metrics"]["distinct_2"], row["metrics"]["gain"], f"C{at}"
        look: dict[str, Any] = {"color": colour, "markersize": 11, "fillstyle": "none"}
        axes.plot(x["value"], y["value"], MARKERS[at % len(MARKERS)], label=row["label"], **look)
        if y["low"] is not None:
            axes.vlines(x["value"], y["low"], y["high"], colour)
            axes.hlines(y["value"], x["low"], x["high"], colour)
    people = table["people"]
    axes.axvline(
        people["metrics"]["distinct_2"]["value"], color="grey", ls="--", label=people["label"]
    )
    axes.axhline(0, color="lightgrey", zorder=0)
    axes.set(xlabel="Diversity (Distinct-2)", ylabel="Relevance (gain)")
    figure.legend(loc="outside right upper", frameon=False)
    return data_url(figure)


def data_url(figure: Figure) -> str:
    figure.set_layout_engine("constrained")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
