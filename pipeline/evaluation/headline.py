"""Is the bot any good? Four questions that no control passes together, and one answer."""

from collections.abc import Mapping
from typing import Any

from .bootstrap import MIN_EXAMPLES, Draws, Estimate
from .catalog import METRICS

CHANCE = 0.1
TOLERANCE = 0.1  # how far a share may lie above that of the real replies

TITLES = {
    "good": "The bot beats chance, without parroting or repeating itself",
    "unclear": "It is not clear that the bot is any good",
    "bad": "The bot is not good yet",
}
AGAINST_CHANCE = ("Worse than chance", "Cannot tell", "Better than chance")
YES_OR_NO = ("No", "Cannot tell", "Yes")
FAULTS = {
    "gain": "its replies are not clearly better than unrelated ones",
    "recall": "it picks out the real reply no more clearly than a guess",
    "echo": "it parrots the query",
    "top_10": "it keeps giving the same few replies",
}


def checks(bot: Draws, people: Draws) -> list[dict[str, Any]]:
    """Each has a `state`: "good", "bad", or "unclear" where noise could explain the figure."""
    found = [
        check(
            bot,
            "gain",
            "Do its replies fit the query?",
            Estimate.of(bot["gain"]).sign,
            "Word overlap with the real reply, beyond chance. Ignoring the query gets 0.",
        )
    ]
    if "recall" in bot:
        scale = "How often it picks the real reply out of ten. Guessing gets 10%."
        sign = Estimate.of(bot["recall"] - CHANCE).sign
        found.append(check(bot, "recall", "Can it spot the real reply?", sign, scale))
    for metric, question, meaning in (
        ("echo", "Does it avoid parroting?", "Replies made mostly of the query's characters."),
        ("top_10", "Are its replies varied?", "The share of its ten commonest replies."),
    ):
        room = Estimate.of(people[metric] + TOLERANCE - bot[metric])
        sign = 0 if room.low is None else 1 if room.value >= 0 else -1
        scale = f"{meaning} Real replies: {people[metric][0]:.1%}."
        found.append(check(bot, metric, question, sign, scale))
    return found


def check(bot: Draws, metric: str, question: str, sign: int, scale: str) -> dict[str, Any]:
    return {
        "question": question,
        "state": ("bad", "unclear", "good")[sign + 1],
        "answer": (AGAINST_CHANCE if metric in ("gain", "recall") else YES_OR_NO)[sign + 1],
        "metric": metric,
        "label": METRICS[metric].label,
        "estimate": Estimate.of(bot[metric])._asdict(),
        "scale": scale,
    }


def headline(draws: Mapping[str, Draws], system: str, counts: Mapping[str, Any]) -> dict[str, Any]:
    if not draws:
        return {"state": "unclear", "checks": []} | nothing_scored(counts)
    found = checks(draws[system], draws["people"])
    if (pairs := counts["test"]["scored"]) < MIN_EXAMPLES:
        title = "The test set is too small for an interval"
        detail = f"It needs {MIN_EXAMPLES} pairs and has {pairs}, so these figures may be chance."
        return {"state": "unclear", "title": title, "detail": detail, "checks": found}
    states = {item["state"] for item in found}
    state = next(state for state in ("bad", "unclear", "good") if state in states)
    faults = "; ".join(FAULTS[item["metric"]] for item in found if item["state"] != "good")
    detail = f"{faults.capitalize()}." if faults else "It passes every check below."
    return {"state": state, "title": TITLES[state], "detail": detail, "checks": found}


def nothing_scored(counts: Mapping[str, Any]) -> dict[str, str]:
    if counts["test"]["held_out"]:
        return {
            "title": "Nothing was evaluated: the training data gives away every test pair",
            "detail": "Take them out of the corpus, or name another file in split.test.",
        }
    return {
        "title": "The corpus is too small to evaluate",
        "detail": f"None of its {counts['pairs']:,} pairs was held out for testing. "
        "Add pairs, or name a test file in split.test.",
    }
