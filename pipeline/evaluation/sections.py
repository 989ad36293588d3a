"""The report's sections, laid out once for both the HTML page and the Prefect UI."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .bootstrap import Estimate
from .catalog import METRICS, NETWORK_LABELS, kind, label, printed
from .charts import learning_curves, relevance_and_diversity

Found = Mapping[str, Any]  # from `findings`, or a part of it

MAIN = ("bleu_1", "bleu_2", "bleu_3", "gain", "distinct_1", "distinct_2", "echo", "top_10")
MORE = ("char_bleu_1", "char_bleu_2", "char_bleu_3", "length", "empty")
COMPARED = ("bleu_2", "gain", "distinct_2", "echo", "top_10", "recall")
SOURCES = ("retrieved", "generated", "fallback")
STEPS = ("crisis", "curated", "declined", "suggestion", "fallback", "small talk")


class Section(NamedTuple):
    title: str
    note: str
    rows: Sequence[dict[str, str]] = ()
    image: str = ""
    style: str = "figures"  # or "prose", or "corpus" where the cells are the user's text


def sections(found: Found) -> list[Section]:
    builders = [timing, curves, audit, funnel]
    if found["table"]:
        builders = [
            *(scores, more_scores, differences, plot, published, claims, evidence, ablations),
            *(triage, sources, examples, perplexity, *builders, signatures),
        ]
    return [section for build in builders if (section := build(found)).rows or section.image]


def cells(metrics: Found, names: Sequence[str]) -> dict[str, str]:
    return {METRICS[n].label: printed(metrics.get(n), METRICS[n].digits) for n in names}


def difference(estimate: Found | None, metric: str) -> str:
    """Marked with an arrow where the interval excludes zero."""
    arrow = ("▼ ", "", "▲ ")[Estimate(**estimate).sign + 1] if estimate else ""
    return arrow + printed(estimate, "+" + METRICS[metric].digits)


def difference_cells(metrics: Found) -> dict[str, str]:
    return {METRICS[name].label: difference(metrics.get(name), name) for name in COMPARED}


def repliers(found: Found) -> list[Found]:
    return [row for row in found["table"].values() if row["kind"] != "ablation"]


def scores(found: Found) -> Section:
    return Section(
        "Scores",
        "BLEU is word overlap with the real reply, and gain is the part of BLEU-2 that depends on "
        "the query. Distinct is variety. Echo and top-10 should be low. Read the columns together: "
        "the three controls above the last row understand nothing, yet each can win a column.",
        [{"": row["label"]} | cells(row["metrics"], (*MAIN, "recall")) for row in repliers(found)],
    )


def more_scores(found: Found) -> Section:
    def latency(row: Found) -> dict[str, str]:
        return {
            f"Latency, {name}": f"{row['latency'][f'{name}_ms']:.1f} ms" if row["latency"] else "–"
            for name in ("median", "p90")
        }

    return Section(
        "By character, and speed",
        "Length is in characters. Latency is for one query at a time, with no network "
        "result remembered.",
        [{"": r["label"]} | cells(r["metrics"], MORE) | latency(r) for r in repliers(found)],
    )


def differences(found: Found) -> Section:
    return Section(
        "Differences",
        f"{label(found['system'])} minus each other replier, on the same queries. An arrow marks "
        "a difference beyond noise; up is higher, which for echo and top-10 is worse.",
        [
            {"Against": label(row["against"])} | difference_cells(row["metrics"])
            for row in found["differences"]
            if row["system"] == found["system"]
        ],
    )


def plot(found: Found) -> Section:
    note = "Up and to the right is better, though the repeated query gets there by echo alone."
    return Section("Relevance and diversity", note, image=relevance_and_diversity(found["table"]))


def published(found: Found) -> Section:
    def both(system: str, metric: str, theirs: float) -> str:
        if system not in found["table"]:
            return f"– / {theirs:g}"
        ours = found["table"][system]["metrics"][metric]["value"]
        return f"{ours:{METRICS[metric].digits}} / {theirs:g}"

    size = "" if found["preset"] == "paper" else " The networks here are at reduced size."
    return Section(
        "Beside the published table",
        "Each cell is this run / Yang and Ma's paper. Their corpus was never released, so only "
        f"the order of the systems can be compared.{size}",
        [
            {"": label(system)} | {METRICS[m].label: both(system, m, v) for m, v in row.items()}
            for system, row in found["published"]["table"].items()
        ],
    )


def claims(found: Found) -> Section:
    return Section(
        "Published claims",
        "A claim held if every comparison that it implies is beyond noise in its favour, and "
        "failed if any is beyond noise against it.",
        [{"Claim": c["claim"], "Verdict": c["verdict"], "Why": c["why"]} for c in found["claims"]],
        style="prose",
    )


def evidence(found: Found) -> Section:
    rows: dict[str, dict[str, str]] = {}
    blank = {METRICS[name].label: "–" for name in found["published"]["table"]["paper"]}
    for item in (item for claim in found["claims"] for item in claim["evidence"]):
        times = "" if item["factor"] == 1 else f"{item['factor']} × "
        name = f"{label(item['system'])} − {times}{label(item['against'])}"
        row = rows.setdefault(name, {"": name} | blank)
        row[METRICS[item["metric"]].label] = difference(item["margin"], item["metric"])
    note = "Each of these would be above zero if the claims held."
    return Section("The claims' comparisons", note, list(rows.values()))


def ablations(found: Found) -> Section:
    return Section(
        "Ablations",
        "The paper's system with one thing changed, minus the system as it is.",
        [
            {"": label(row["system"])} | difference_cells(row["metrics"])
            for row in found["differences"]
            if kind(row["system"]) == "ablation"
        ],
    )


def triage(found: Found) -> Section:
    counts, total = found["triage"], sum(found["triage"].values())
    rows = [
        {"Step": step.capitalize(), "Queries": f"{count:,} ({count / total:.1%})"}
        for step in (STEPS if total else ())
        for count in [counts.get(step, 0)]
    ]
    note = (
        "How many validation queries each step took. Every other table measures small talk alone."
    )
    return Section("Triage", note, rows)


def sources(found: Found) -> Section:
    def shares(counts: Mapping[str, int]) -> dict[str, str]:
        total = sum(counts.values())
        return {
            source.capitalize(): f"{counts.get(source, 0):,} ({counts.get(source, 0) / total:.0%})"
            for source in dict.fromkeys([*SOURCES, *taken])
        }

    ours = {row["label"]: row["sources"] for row in found["table"].values() if row["sources"]}
    theirs = {f"{label(s)}, published": row for s, row in found["published"]["sources"].items()}
    taken = [source for counts in ours.values() for source in counts]
    rows = [{"": name} | shares(counts) for name, counts in (ours | theirs).items()]
    return Section("Retrieved against generated", "Where the chosen replies came from.", rows)


def examples(found: Found) -> Section:
    names = found["examples"][0]["replies"]
    return Section(
        "Examples",
        "Test queries drawn at random, not picked. The last two are the paper's own examples.",
        [
            {"Query": row["query"]} | {label(n): row["replies"].get(n, "–") for n in names}
            for row in found["examples"]
        ],
        style="corpus",
    )


def perplexity(found: Found) -> Section:
    titles = {"right": "Right context", "shuffled": "Shuffled context", "difference": "Difference"}
    return Section(
        "Perplexity",
        "Of the real replies, per token; lower is better. A generator that reads its context does "
        "worse when given another query.",
        [
            {"": NETWORK_LABELS[name]} | {titles[k]: printed(v, ".1f") for k, v in row.items()}
            for name, row in found["perplexity"].items()
        ],
    )


def timing(found: Found) -> Section:
    theirs = found.get("published", {}).get("seconds_per_epoch", {})
    return Section(
        "Time per epoch",
        "Training steps only, scaled to one pass over the pairs. The paper used four Tesla K80.",
        [
            {
                "": NETWORK_LABELS[name],
                "Device": row["device"],
                "Steps": f"{row['step']:,}",
                "Epochs": f"{row['epochs']:.2f}",
                "Seconds per epoch": f"{row['seconds_per_epoch']:,.1f}",
                "Published": f"{theirs[name]:,}" if name in theirs else "–",
            }
            for name, row in found["training"].items()
        ],
    )


def curves(found: Found) -> Section:
    note = "Loss is per token for the generators, and per pair for the encoders."
    return Section("Learning curves", note, image=learning_curves(found["training"]))


def audit(found: Found) -> Section:
    def row(counts: Mapping[str, int]) -> dict[str, str]:
        held_out, exact, near, scored = (
            counts[name] for name in ("held_out", "exact_leaks", "near_leaks", "scored")
        )
        unused = held_out - exact - near - scored
        titles = ("Held out", "Repeated context, or over the cap", "Exact leaks", "Near leaks")
        figures = (held_out, unused, exact, near, scored)
        return {t: f"{n:,}" for t, n in zip((*titles, "Scored"), figures, strict=True)}

    return Section(
        "Leak audit",
        "Held-out pairs that the training data gives away are counted and left out.",
        [{"": part} | row(counts) for part, counts in found["audit"].items()],
    )


def funnel(found: Found) -> Section:
    return Section(
        "Cleaning funnel",
        "From the pairs that were read to those that the networks learned from.",
        [
            {
                "": r["step"].replace("_", " "),
                "Pairs": f"{r['change']:+,}",
                "Left": f"{r['left']:,}",
            }
            for r in found["funnel"]
        ],
    )


def signatures(found: Found) -> Section:
    note = "Two figures can be compared only if their signatures are equal."
    rows = [{"Signature": text} for text in found["signatures"].values()]
    return Section("Signatures", note, rows, style="prose")
