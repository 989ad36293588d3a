"""The gate: whether a candidate may replace the live release. docs/gate.md gives the rules."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from ...settings.llm import local_system
from ...storage.cache import Output
from ...storage.releases import Release
from ..corpus.read import SAMPLE
from ..evaluation.bootstrap import MIN_EXAMPLES
from ..runtime.run import Run
from .accidents import lost_rows, swapped_replies
from .answers import Answers, ask
from .held_out import Contents, is_new_corpus, new_pairs, old_pairs
from .measures import Measure, margin_scale, measure, networks, stored_fit

SAMPLE_REPLIES = 20


@dataclass(frozen=True)
class Intent:
    """What the person who started the run has changed on purpose."""

    by_hand: bool = False
    method: str = ""  # "preset" or "system", if they chose another
    corpus: bool = False  # they named other corpus files
    curated: bool = False


@dataclass(frozen=True)
class Decision:
    faults: list[str]  # why the candidate must not go live
    notes: list[str] = field(default_factory=list)  # what was compared, in lines for the user
    outputs: list[Output] = field(default_factory=list)
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Comparison:
    """How both releases did on one set of pairs. It is empty if there were too few."""

    count: int = 0
    measures: list[Measure] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    replies: list[dict[str, Any]] = field(default_factory=list)

    @property
    def worse(self) -> list[str]:
        return [str(one) for one in self.measures if one.verdict == "worse"]

    @property
    def better(self) -> bool:
        return any(one.verdict == "better" for one in self.measures)

    @property
    def beats_chance(self) -> bool:
        return any(one.beats_chance for one in self.measures)


def decide(run: Run, live: Release, candidate: Release, intent: Intent) -> Decision:
    before, after = Contents(live), Contents(candidate)
    if (SAMPLE, False) in before.files.keys() - after.files.keys():
        return Decision([], [f"Not compared with {live.id}, which learnt from the sample."])
    faults = lost_rows(before, after, curated=False, renamed=intent.corpus)
    faults += lost_rows(before, after, curated=True, renamed=intent.curated)
    faults += swapped_replies(before, after, curated=True)
    if after.corpus.curated.all():
        return Decision(faults, ["Not scored: it has only curated answers."])
    if live.small_talk == candidate.small_talk:
        return Decision(faults, ["Not scored: its small talk is that of the live release."])
    swapped = swapped_replies(before, after, curated=False)
    new_corpus = is_new_corpus(before, after)
    old, new = comparisons(run, before, after, on_both=new_corpus or bool(swapped))
    if not new.beats_chance:  # if it does, the replies fit where they now are
        faults += swapped
    worse, notes = weigh(old, new, new_corpus, intent)
    if not old.count and len(before.valid) < MIN_EXAMPLES:
        notes.append(f"Not scored on the old pairs: {live.id} holds out under {MIN_EXAMPLES}.")
    elif not old.count:
        leak = "it trained on the live release's validation pairs"
        notes += [f"Not scored on the old pairs: {leak}."] if intent.by_hand else []
        faults += [] if intent.by_hand else [leak]
    return report(live, faults + worse, notes, {"old": old, "new": new})


def weigh(
    old: Comparison, new: Comparison, new_corpus: bool, intent: Intent
) -> tuple[list[str], list[str]]:
    """The faults that the scores show, and a note if lower scores are excused."""
    if not old.worse:
        return [], []
    if intent.method and (not new_corpus or not new.count or new.beats_chance):
        return [], [f"Its lower scores are accepted: another {intent.method} was chosen by hand."]
    if not new_corpus:
        return old.worse, []
    if new.better:
        return [], ["Its lower scores on the old pairs are accepted: it is better on the new."]
    why = "it is no better on the new pairs" if new.count else "too few new pairs are held out"
    return [*old.worse, why], []


def comparisons(
    run: Run, before: Contents, after: Contents, on_both: bool
) -> tuple[Comparison, Comparison]:
    """On the live release's held-out pairs and, if `on_both`, on the candidate's."""
    live, candidate, settings = before.release, after.release, run.settings.operations
    retrained = networks(live) != networks(candidate)
    count = settings.gate_pairs if rescored(live, candidate) else settings.refresh_gate_pairs
    old = compare(run, live, candidate, old_pairs(before, after, retrained, count), check_fit=True)
    if not on_both:
        return old, Comparison()
    return old, compare(run, live, candidate, new_pairs(before, after, retrained, count))


def compare(
    run: Run, live: Release, candidate: Release, pairs: pa.Table, check_fit: bool = False
) -> Comparison:
    if len(pairs) < MIN_EXAMPLES:
        return Comparison()
    outputs = [ask(run, one, pairs, rescored(live, candidate)) for one in (live, candidate)]
    old, new = map(Answers.read, outputs)
    queries, references = pairs["context"].to_pylist(), pairs["response"].to_pylist()
    measures = measure(queries, references, old, new, margin_scale(live, candidate))
    measures += stored_fit(old, new) if check_fit else []
    replies = [
        {"query": query, "live": before, "candidate": after}
        for query, before, after in zip(queries, old.replies, new.replies, strict=True)
    ]
    return Comparison(len(pairs), measures, outputs, replies[:SAMPLE_REPLIES])


def rescored(live: Release, candidate: Release) -> bool:
    """Whether the two score replies differently.

    If not, only the stored pairs can be at fault, which is quicker to see.
    """
    old, new = (
        [
            local_system(one.description.chat["system"]),
            one.files["calibration.json"].digest,
            networks(one),
        ]
        for one in (live, candidate)
    )
    return old != new


def report(
    live: Release, faults: list[str], notes: list[str], compared: dict[str, Comparison]
) -> Decision:
    """The decision, with each comparison's figures as lines and as tables."""
    lines, rows = list(notes), []
    for pairs, comparison in compared.items():
        if comparison.count:
            lines.append(f"Compared with {live.id} on {comparison.count:,} {pairs} pairs:")
        for one in comparison.measures:
            lines.append(f"  {one.title}: {one.live} to {one.candidate}, {one.verdict}")
            figures = {"live": one.live, "candidate": one.candidate, "verdict": one.verdict}
            rows.append({"pairs": pairs, "measure": one.title, **figures})
    replies = [reply for comparison in compared.values() for reply in comparison.replies]
    outputs = [output for comparison in compared.values() for output in comparison.outputs]
    tables = {"gate": rows, "sample replies": replies} if rows else {}
    return Decision(faults, lines, outputs, tables)
