"""The sections that set this run beside the published paper."""

from ....text.wording import Wording, in_chinese, read_wording
from ..catalog import METRICS, kind, label
from .scores import difference, difference_cells
from .section import Found, Row, Section

CLAIM_COLUMNS = {
    "claim": Wording("Claim", "结论"),
    "verdict": Wording("Verdict", "判定"),
    "why": Wording("Why", "依据"),
}
ACROSS_SEEDS = Wording(
    "Noise is that of seeds and of test pairs, and every seed must agree.",
    "误差包括种子和测试数据两方面，而且每个种子的方向都必须一致。",
)
ONE_SEED = Wording(
    "With one seed, a verdict is about these trained networks, not about the method.",
    "只有一个种子时，判定只针对这一次训练出的模型，不能代表方法本身。",
)
REDUCED = Wording(" The networks here are at reduced size.", "这里的模型是缩小过的。")


def published(found: Found) -> Section:
    def both(system: str, metric: str, theirs: float) -> str:
        if system not in found["table"]:
            return f"– / {theirs:g}"
        ours = found["table"][system]["metrics"][metric]["value"]
        return f"{ours:{METRICS[metric].digits}} / {theirs:g}"

    size = Wording() if found["preset"] == "paper" else REDUCED
    note = Wording(
        "Each cell is this run / Yang and Ma's paper. Their corpus was never released, so only "
        f"the order of the systems can be compared.{size}",
        "每格是“本次运行 / Yang 和 Ma 的论文”。论文的语料没有公开，"
        f"所以只能比较各系统的名次。{size.chinese}",
    )
    rows = [
        {"": label(system)} | {METRICS[m].label: both(system, m, v) for m, v in row.items()}
        for system, row in found["published"]["table"].items()
    ]
    return Section(Wording("Beside the published table", "与论文的表格对照"), note, rows)


def claims(found: Found) -> Section:
    note = Wording(
        "A claim held if every comparison that it implies is beyond noise in its favour, and "
        "failed if any is beyond noise against it.",
        "一条结论涉及的每项比较都超出误差地支持它，才算成立；有一项超出误差地反对它，就不成立。",
    )
    seeds = ACROSS_SEEDS if len(found.get("seeds", ())) > 1 else ONE_SEED
    note = Wording(f"{note} {seeds}", note.chinese + seeds.chinese)
    rows: list[Row] = [
        {title: read_wording(claim, name) for name, title in CLAIM_COLUMNS.items()}
        for claim in found["claims"]
    ]
    return Section(Wording("Published claims", "论文的结论"), note, rows, style="prose")


def evidence(found: Found) -> Section:
    rows: dict[str, Row] = {}
    blank = {METRICS[name].label: "–" for name in found["published"]["table"]["paper"]}
    for item in (item for claim in found["claims"] for item in claim["evidence"]):
        minus = " − " if item["factor"] == 1 else f" − {item['factor']} × "
        sides = label(item["system"]), label(item["against"])
        name = Wording(minus.join(sides), minus.join(map(in_chinese, sides)))
        row = rows.setdefault(name, {"": name, **blank})
        row[METRICS[item["metric"]].label] = difference(item["margin"], item["metric"])
    note = Wording(
        "Each of these would be above zero if the claims held.", "如果结论成立，这些值都应大于零。"
    )
    return Section(Wording("The claims' comparisons", "结论涉及的比较"), note, [*rows.values()])


def ablations(found: Found) -> Section:
    note = Wording(
        "The paper's system with one thing changed, minus the system as it is.",
        "论文系统只改一处后的得分，减去原系统的得分。",
    )
    rows = [
        {"": label(row["system"])} | difference_cells(row["metrics"])
        for row in found["differences"]
        if kind(row["system"]) == "ablation"
    ]
    return Section(Wording("Ablations", "消融实验"), note, rows)
