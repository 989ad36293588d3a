"""`huiying compare`: two systems on the same pairs."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from ...text.wording import Wording
from ..evaluation.bootstrap import MIN_EXAMPLES
from ..evaluation.catalog import METRICS, printed
from ..evaluation.findings import plain
from ..evaluation.sections.scores import difference
from ..evaluation.sections.section import Found, Section
from ..evaluation.seeds import sign_of
from ..runtime.run import Progress
from .sides import Pair, Side

SHOWN = 10  # of the replies that changed
LEFT_OPEN = "The intervals cover the choice of pairs, not of training seeds."


def compare(a: Side, b: Side, pairs: Sequence[Pair], progress: Progress) -> dict[str, Any]:
    """All that a comparison finds, as JSON. Each difference is B minus A."""
    ours, theirs = a.answers(pairs, progress), b.answers(pairs, progress)
    settings = a.settings(), b.settings()
    changed = changed_replies(pairs, ours.replies, theirs.replies)
    return {
        "a": {"name": a.name, "metrics": plain(ours.statistics.estimates())},
        "b": {"name": b.name, "metrics": plain(theirs.statistics.estimates())},
        "pairs": len(pairs),
        "differences": plain(theirs.statistics.minus(ours.statistics)),
        "settings": {
            key: {"a": settings[0][key], "b": settings[1][key]}
            for key in sorted(settings[0].keys() & settings[1].keys())
            if settings[0][key] != settings[1][key]
        },
        "changed": len(changed),
        "changed_most": changed[:SHOWN],
    }


def changed_replies(
    pairs: Sequence[Pair], ours: Sequence[str], theirs: Sequence[str]
) -> list[dict[str, str]]:
    """The replies that differ, first those whose likeness to the real reply moved most."""

    def likeness(one: str, other: str) -> float:
        return SequenceMatcher(None, one[:500], other[:500], autojunk=False).ratio()

    def change(row: dict[str, str]) -> tuple[float, float]:
        moved = likeness(row["a"], row["reference"]) - likeness(row["b"], row["reference"])
        return -abs(moved), likeness(row["a"], row["b"])

    rows = (
        {"query": query, "reference": reference, "a": a, "b": b}
        for (query, reference), a, b in zip(pairs, ours, theirs, strict=True)
    )
    return sorted((row for row in rows if row["a"] != row["b"]), key=change)


def conclusion(found: Found) -> str:
    sides = f"A is {found['a']['name']}, and B is {found['b']['name']}."
    counted = f"{found['changed']:,} of {found['pairs']:,} replies differ."
    if found["pairs"] < MIN_EXAMPLES:
        return f"{sides} {counted}\nAn interval needs {MIN_EXAMPLES} pairs. Name more with --pairs."
    clear = [
        f"B is {word} on {', '.join(names)}."
        for word, sign in (("higher", 1), ("lower", -1))
        if (
            names := [
                METRICS[n].label for n, d in found["differences"].items() if sign_of(d) == sign
            ]
        )
    ]
    return f"{sides} {counted}\n{' '.join(clear) or 'No difference is beyond noise.'} {LEFT_OPEN}"


def comparison_tables(found: Found) -> dict[str, Section]:
    scores = [
        {"": METRICS[name].label}
        | {s.upper(): printed(found[s]["metrics"][name], METRICS[name].digits) for s in "ab"}
        | {"B − A": difference(figure, name)}
        for name, figure in found["differences"].items()
    ]
    settings = [
        {"": key, "A": str(values["a"]), "B": str(values["b"])}
        for key, values in found["settings"].items()
    ]
    replies = [{name.title(): text for name, text in row.items()} for row in found["changed_most"]]
    return {
        "scores": Section(Wording("Scores"), Wording(LEFT_OPEN), scores),
        # Settings, like replies, may be in Chinese.
        "settings": Section(Wording("Settings that differ"), Wording(), settings, style="corpus"),
        "changed": Section(
            Wording("Replies that changed most"), Wording(), replies, style="corpus"
        ),
    }
