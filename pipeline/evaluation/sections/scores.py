"""The sections on how each replier scored."""

from collections.abc import Sequence

from ....text.wording import Wording, in_chinese
from ..catalog import METRICS, NETWORK_LABELS, kind, label, printed
from ..charts import relevance_and_diversity
from ..seeds import sign_of
from .section import Found, Row, Section

MAIN = ("bleu_1", "bleu_2", "bleu_3", "gain", "distinct_1", "distinct_2", "echo", "top_10")
MORE = ("char_bleu_1", "char_bleu_2", "char_bleu_3", "length", "empty")
COMPARED = ("bleu_2", "gain", "distinct_2", "echo", "top_10", "recall")
LATENCIES = {
    "median_ms": Wording("Latency, median", "延迟，中位数"),
    "p90_ms": Wording("Latency, p90", "延迟，p90"),
}
TURNS = {
    "later": Wording("Later turns", "后续轮次"),
    "opening": Wording("Opening turns, after another conversation", "换了话题的开场白"),
}
PERPLEXITIES = {
    "right": Wording("Right context", "正确的上下文"),
    "shuffled": Wording("Shuffled context", "打乱的上下文"),
    "difference": Wording("Difference", "差值"),
}


def cells(metrics: Found, names: Sequence[str]) -> Row:
    return {METRICS[n].label: printed(metrics.get(n), METRICS[n].digits) for n in names}


def arrow(estimate: Found | None) -> str:
    return ("▼ ", "", "▲ ")[sign_of(estimate) + 1] if estimate else ""


def difference(estimate: Found | None, metric: str) -> str:
    """A difference, marked with an arrow where its interval excludes zero."""
    return arrow(estimate) + printed(estimate, "+" + METRICS[metric].digits)


def difference_cells(metrics: Found) -> Row:
    return {METRICS[name].label: difference(metrics.get(name), name) for name in COMPARED}


def repliers(found: Found) -> dict[str, Found]:
    """The table's rows by label, without the ablations."""
    return {label(name): row for name, row in found["table"].items() if kind(name) != "ablation"}


def main_scores(found: Found) -> Section:
    note = Wording(
        "BLEU is word overlap with the real reply, and gain is the part of BLEU-2 that depends on "
        "the query. Distinct is variety. Echo and top-10 should be low. Read the columns together: "
        "the three controls above the last row understand nothing, yet each can win a column.",
        "BLEU 是与真实回复的用词重合度，增益是 BLEU-2 中取决于消息的部分。Distinct 是多样性。"
        "复读率和前十占比越低越好。各列要合起来看："
        "最后一行上面的三个对照什么都不懂，却各能在某一列领先。",
    )
    rows = [
        {"": name} | cells(row["metrics"], (*MAIN, "recall"))
        for name, row in repliers(found).items()
    ]
    return Section(Wording("Scores", "得分"), note, rows)


def more_scores(found: Found) -> Section:
    def latencies(times: Found | None) -> Row:
        return {title: f"{times[n]:.1f} ms" if times else "–" for n, title in LATENCIES.items()}

    note = Wording(
        "Length is in characters. Latency is for one query at a time, with no network "
        "result remembered.",
        "长度按字计。延迟是每次只答一条消息、不缓存模型结果时测得的。",
    )
    rows = [
        {"": name} | cells(row["metrics"], MORE) | latencies(row["latency"])
        for name, row in repliers(found).items()
    ]
    return Section(Wording("By character, and speed", "按字计分与速度"), note, rows)


def differences(found: Found) -> Section:
    system = label(found["system"])
    note = Wording(
        f"{system} minus each other replier, on the same queries. An arrow marks "
        "a difference beyond noise; up is higher, which for echo and top-10 is worse.",
        f"在同一批消息上，{in_chinese(system)}的得分减去其他各方。箭头表示差距超出误差；"
        "向上是更高，对复读率和前十占比来说就是更差。",
    )
    against: str = Wording("Against", "对比")
    rows = [
        {against: label(row["against"])} | difference_cells(row["metrics"])
        for row in found["differences"]
        if row["system"] == found["system"]
    ]
    return Section(Wording("Differences", "差距"), note, rows)


def history(found: Found) -> Section:
    note = Wording(
        "The default system's recall at 1 of 10. Every other table leaves earlier turns out.",
        "默认系统的十选一命中率。其他表格都不看之前的对话。",
    )
    rows: list[Row] = [
        {
            "": TURNS[kind],
            Wording("Without history", "不看历史"): printed(row["without"], ".1%"),
            Wording("With history", "看历史"): printed(row["with"], ".1%"),
            Wording("Difference", "差值"): difference(row["difference"], "recall"),
        }
        for kind, row in found.get("history", {}).items()  # format version 1 has none
    ]
    return Section(Wording("Using the conversation", "利用上文"), note, rows)


def plot(found: Found) -> Section:
    note = Wording(
        "Up and to the right is better, though the repeated query gets there by echo alone.",
        "越靠右上越好，不过照搬消息只靠复读也能到那里。",
    )
    title = Wording("Relevance and diversity", "相关性与多样性")
    return Section(title, note, charts=[relevance_and_diversity(found["table"])])


def perplexity(found: Found) -> Section:
    note = Wording(
        "Of the real replies, per token; lower is better. A generator that reads its context does "
        "worse when given another query.",
        "真实回复每个词元的困惑度，越低越好。生成模型若真的读了上下文，换一条消息就会变差。",
    )
    rows = [
        {"": NETWORK_LABELS[name], **{PERPLEXITIES[k]: printed(v, ".1f") for k, v in row.items()}}
        for name, row in found["perplexity"].items()
    ]
    return Section(Wording("Perplexity", "困惑度"), note, rows)


def signatures(found: Found) -> Section:
    note = Wording(
        "Two figures can be compared only if their signatures are equal.",
        "两个数字的签名相同，才可以互相比较。",
    )
    rows: list[Row] = [{Wording("Signature", "签名"): s} for s in found["signatures"].values()]
    return Section(Wording("Signatures", "签名"), note, rows, style="prose")
