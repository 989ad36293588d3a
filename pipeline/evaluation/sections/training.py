"""The sections on the corpus and the training. They need no test pairs."""

from collections.abc import Mapping

from ....text.wording import Wording
from ..catalog import NETWORK_LABELS
from ..charts import learning_curve
from .section import Found, Row, Section

PARTS = {"valid": Wording("valid", "验证集"), "test": Wording("test", "测试集")}
STEPS_IN_CHINESE = {
    "read": "读入",
    "another_author": "他人的博文",
    "personal_data": "含个人信息",
    "meaningless": "回复没有意义",
    "empty_context": "上下文为空",
    "too_long": "过长",
    "abuse": "辱骂",
    "advert": "广告",
    "copies_context": "照搬上下文",
    "duplicate": "重复",
    "near_duplicate": "近似重复",
    "context_cap": "同一上下文的回复过多",
    "flooding_reply": "刷屏的回复",
    "curated": "自定义问答",
    "not_trained_on": "未用于训练",
}


def timing(found: Found) -> Section:
    theirs = found.get("published", {}).get("seconds_per_epoch", {})
    note = Wording(
        "Training steps only, scaled to one pass over the pairs. The paper used four Tesla K80.",
        "只计训练步，折算成把数据过一遍的用时。论文用的是四块 Tesla K80。",
    )
    rows: list[Row] = [
        {
            "": NETWORK_LABELS[name],
            Wording("Device", "设备"): row["device"],
            Wording("Steps", "步数"): f"{row['step']:,}",
            Wording("Epochs", "轮数"): f"{row['epochs']:.2f}",
            Wording("Seconds per epoch", "每轮秒数"): f"{row['seconds_per_epoch']:,.1f}",
            Wording("Published", "论文数据"): f"{theirs[name]:,}" if name in theirs else "–",
        }
        for name, row in found["training"].items()
    ]
    return Section(Wording("Time per epoch", "每轮用时"), note, rows)


def curves(found: Found) -> Section:
    note = Wording(
        "Loss is per token for the generators, and per pair for the encoders.",
        "生成模型的损失按词元计，编码器的按对计。",
    )
    charts = [learning_curve(name, history) for name, history in found["training"].items()]
    return Section(Wording("Learning curves", "学习曲线"), note, charts=charts)


def audit(found: Found) -> Section:
    def row(part: str, counts: Mapping[str, int]) -> Row:
        held_out, exact, near, scored = (
            counts[name] for name in ("held_out", "exact_leaks", "near_leaks", "scored")
        )
        unused = held_out - exact - near - scored
        return {
            "": PARTS[part],
            Wording("Held out", "留出"): f"{held_out:,}",
            Wording("Repeated context, or over the cap", "上下文重复或超出上限"): f"{unused:,}",
            Wording("Exact leaks", "完全泄露"): f"{exact:,}",
            Wording("Near leaks", "近似泄露"): f"{near:,}",
            Wording("Scored", "参与评分"): f"{scored:,}",
        }

    note = Wording(
        "Held-out pairs that the training data gives away are counted and left out.",
        "留出的数据若已在训练数据中泄露，就只计数，不评分。",
    )
    rows = [row(part, counts) for part, counts in found["audit"].items()]
    return Section(Wording("Leak audit", "泄露检查"), note, rows)


def funnel(found: Found) -> Section:
    note = Wording(
        "From the pairs that were read to those that the networks learned from.",
        "从读入的数据，到模型实际学习的数据。",
    )
    rows: list[Row] = [
        {
            "": Wording(step.replace("_", " "), STEPS_IN_CHINESE.get(step, step)),
            Wording("Pairs", "对数"): f"{row['change']:+,}",
            Wording("Left", "剩余"): f"{row['left']:,}",
        }
        for row in found["funnel"]
        for step in [row["step"]]
    ]
    return Section(Wording("Cleaning funnel", "清洗漏斗"), note, rows)
