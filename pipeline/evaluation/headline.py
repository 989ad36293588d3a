"""Is the bot any good? Four questions that no control passes together, and one answer."""

from collections.abc import Mapping
from typing import Any

from ...text.wording import Wording, both_languages
from .bootstrap import MIN_EXAMPLES, Draws, Estimate
from .catalog import METRICS

CHANCE = 0.1
TOLERANCE = 0.1  # how far a share may lie above that of the real replies

TITLES = {
    "good": Wording(
        "The bot beats chance, without parroting or repeating itself",
        "机器人好于随机，不复读，也不老说同样的话",
    ),
    "unclear": Wording("It is not clear that the bot is any good", "还看不出机器人好不好"),
    "bad": Wording("The bot is not good yet", "机器人还不够好"),
}
CANNOT_TELL = Wording("Cannot tell", "无法判断")
AGAINST_CHANCE = (
    Wording("Worse than chance", "不如随机"),
    CANNOT_TELL,
    Wording("Better than chance", "好于随机"),
)
YES_OR_NO = (Wording("No", "否"), CANNOT_TELL, Wording("Yes", "是"))
FAULTS = {
    "gain": Wording(
        "its replies are not clearly better than unrelated ones", "它的回复并不明显好于不相干的回复"
    ),
    "recall": Wording(
        "it picks out the real reply no more clearly than a guess",
        "它挑出真实回复的本事并不明显强于瞎猜",
    ),
    "echo": Wording("it parrots the query", "它总是复读对方的话"),
    "top_10": Wording("it keeps giving the same few replies", "它总是给出同样几句回复"),
}


def checks(bot: Draws, people: Draws) -> list[dict[str, Any]]:
    """Each has a `state`: "good", "bad", or "unclear" where noise could explain the figure."""
    found = [
        check(
            bot,
            "gain",
            Wording("Do its replies fit the query?", "回复切题吗？"),
            Estimate.of(bot["gain"]).sign,
            Wording(
                "Word overlap with the real reply, beyond chance. Ignoring the query gets 0.",
                "与真实回复的用词重合度超出随机的部分。不看消息就回复，得 0 分。",
            ),
        )
    ]
    if "recall" in bot:
        scale = Wording(
            "How often it picks the real reply out of ten. Guessing gets 10%.",
            "从十条回复中挑出真实回复的比例。瞎猜是 10%。",
        )
        sign = Estimate.of(bot["recall"] - CHANCE).sign
        found.append(
            check(
                bot,
                "recall",
                Wording("Can it spot the real reply?", "认得出真实回复吗？"),
                sign,
                scale,
            )
        )
    for metric, question, meaning in (
        (
            "echo",
            Wording("Does it avoid parroting?", "能避免复读吗？"),
            Wording(
                "Replies made mostly of the query's characters.", "主要由消息里的字组成的回复。"
            ),
        ),
        (
            "top_10",
            Wording("Are its replies varied?", "回复多样吗？"),
            Wording("The share of its ten commonest replies.", "最常用的十句回复所占的比例。"),
        ),
    ):
        room = Estimate.of(people[metric] + TOLERANCE - bot[metric])
        sign = 0 if room.low is None else 1 if room.value >= 0 else -1
        real = f"{people[metric][0]:.1%}"
        scale = Wording(f"{meaning} Real replies: {real}.", f"{meaning.chinese}真实回复是 {real}。")
        found.append(check(bot, metric, question, sign, scale))
    return found


def check(bot: Draws, metric: str, question: Wording, sign: int, scale: Wording) -> dict[str, Any]:
    answers = AGAINST_CHANCE if metric in ("gain", "recall") else YES_OR_NO
    return {
        **both_languages("question", question),
        "state": ("bad", "unclear", "good")[sign + 1],
        **both_languages("answer", answers[sign + 1]),
        "metric": metric,
        "label": METRICS[metric].label,
        "estimate": Estimate.of(bot[metric])._asdict(),
        **both_languages("scale", scale),
    }


def headline(draws: Mapping[str, Draws], system: str, counts: Mapping[str, Any]) -> dict[str, Any]:
    if not draws:
        return verdict("unclear", *nothing_scored(counts), [])
    found = checks(draws[system], draws["people"])
    if (pairs := counts["test"]["scored"]) < MIN_EXAMPLES:
        title = Wording("The test set is too small for an interval", "测试集太小，算不出区间")
        detail = Wording(
            f"It needs {MIN_EXAMPLES} pairs and has {pairs}, so these figures may be chance.",
            f"需要 {MIN_EXAMPLES} 对，现在只有 {pairs} 对，所以这些数字可能出于偶然。",
        )
        return verdict("unclear", title, detail, found)
    states = {item["state"] for item in found}
    state = next(state for state in ("bad", "unclear", "good") if state in states)
    detail = Wording("It passes every check below.", "下面的每项检查都通过了。")
    if faults := [FAULTS[item["metric"]] for item in found if item["state"] != "good"]:
        chinese = "；".join(fault.chinese for fault in faults)
        detail = Wording(f"{'; '.join(faults).capitalize()}.", f"{chinese}。")
    return verdict(state, TITLES[state], detail, found)


def verdict(state: str, title: Wording, detail: Wording, checks: list[Any]) -> dict[str, Any]:
    words = both_languages("title", title) | both_languages("detail", detail)
    return {"state": state, **words, "checks": checks}


def nothing_scored(counts: Mapping[str, Any]) -> tuple[Wording, Wording]:
    """The title and the detail for a run that scored no test pair."""
    if counts["test"]["held_out"]:
        title = Wording(
            "Nothing was evaluated: the training data gives away every test pair",
            "没有评测：每一对测试数据都已在训练数据中泄露",
        )
        return title, Wording(
            "Take them out of the corpus, or name another file in split.test.",
            "请把它们从语料中去掉，或在 split.test 中另指定一个文件。",
        )
    return Wording("The corpus is too small to evaluate", "语料太少，无法评测"), Wording(
        f"None of its {counts['pairs']:,} pairs was held out for testing. "
        "Add pairs, or name a test file in split.test.",
        f"{counts['pairs']:,} 对数据中没有一对留作测试。"
        "请增加语料，或在 split.test 中指定测试文件。",
    )
