"""The report's charts.

A picture holds only marks and numbers. The page sets the words around it, so that they need no
Chinese font here, and stay readable when a phone shrinks the picture.
"""

import base64
import io
from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ...text.wording import Wording
from .catalog import NETWORK_LABELS, kind, label

if TYPE_CHECKING:  # matplotlib is slow to import, and a refresh draws nothing
    from matplotlib.figure import Figure

# matplotlib's markers and their characters. They are hollow and differ, as points often coincide.
MARKERS = dict(zip("osD^v<>*p", "○□◇△▽◁▷☆⬠", strict=True))
LOSSES = {"train_loss": Wording("training", "训练"), "valid_loss": Wording("validation", "验证")}
GREY = "#808080"


class LegendEntry(NamedTuple):
    symbol: str
    colour: str
    label: str


class Chart(NamedTuple):
    name: str  # of its files
    figure: "Figure"
    x_label: Wording
    y_label: Wording
    legend: list[LegendEntry]
    title: str = ""

    @property
    def image(self) -> str:
        return data_url(self.figure)


def learning_curve(network: str, history: Mapping[str, Any]) -> Chart:
    from matplotlib.colors import to_hex
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.6, 2.4))
    axes, legend = figure.subplots(), []
    for at, (loss, name) in enumerate(LOSSES.items()):
        if points := [(row["step"], row[loss]) for row in history["curve"] if loss in row]:
            axes.plot(*zip(*points, strict=True), marker=".", color=f"C{at}", label=name)
            legend.append(LegendEntry("●", to_hex(f"C{at}"), name))
    axes.axvline(history["best_step"], color=GREY, linestyle=":", label="weights kept")
    legend.append(LegendEntry("┊", GREY, Wording("weights kept", "保留的权重")))
    x, y = Wording("step", "步数"), Wording("loss", "损失")
    return Chart(f"curve-{network}", figure, x, y, legend, NETWORK_LABELS[network])


def relevance_and_diversity(table: Mapping[str, Any]) -> Chart:
    from matplotlib.colors import to_hex
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5, 3.4))
    axes, legend = figure.subplots(), []
    names = [name for name in table if kind(name) in ("system", "control")]
    for at, (name, marker) in enumerate(zip(names, cycle(MARKERS))):
        x, y = (table[name]["metrics"][metric] for metric in ("distinct_2", "gain"))
        colour = to_hex(f"C{at}")
        style: Any = {"color": colour, "markersize": 11, "fillstyle": "none", "label": label(name)}
        axes.plot(x["value"], y["value"], marker, **style)
        if y["low"] is not None:
            axes.vlines(x["value"], y["low"], y["high"], colour)
            axes.hlines(y["value"], x["low"], x["high"], colour)
        legend.append(LegendEntry(MARKERS[marker], colour, label(name)))
    people = table["people"]["metrics"]["distinct_2"]["value"]
    axes.axvline(people, color=GREY, linestyle="--", label=label("people"))
    legend.append(LegendEntry("╎", GREY, label("people")))
    axes.axhline(0, color="lightgrey", zorder=0)
    x_label = Wording("Diversity (Distinct-2)", "多样性（Distinct-2）")
    y_label = Wording("Relevance (gain)", "相关性（增益）")
    return Chart("relevance-and-diversity", figure, x_label, y_label, legend)


def save_chart(chart: Chart, folder: Path) -> None:
    """Write it as PDF and PNG, with its words in English inside the picture."""
    from matplotlib import rc_context

    figure = chart.figure
    figure.axes[0].set(xlabel=chart.x_label, ylabel=chart.y_label, title=chart.title)
    figure.legend(loc="outside right upper", fontsize=8, frameon=False, markerscale=0.7)
    figure.set_figwidth(figure.get_figwidth() + 2)
    figure.set_layout_engine("constrained")
    with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3
        figure.savefig(folder / f"{chart.name}.pdf", metadata={"CreationDate": None})
    figure.savefig(folder / f"{chart.name}.png", dpi=200, metadata={"Software": None})


def data_url(figure: "Figure") -> str:
    figure.set_layout_engine("constrained")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
