"""The sections that show each training seed apart."""

from ....text.wording import Wording, read_wording
from ..catalog import METRICS
from .scores import MAIN, repliers
from .section import Found, Row, Section


def scores_by_seed(found: Found) -> Section:
    def value(metrics: Found, name: str, at: int) -> str:
        return f"{metrics[name]['seeds'][at]:{METRICS[name].digits}}" if name in metrics else "–"

    seeds = found["seeds"] if len(found.get("seeds", ())) > 1 else []
    rows: list[Row] = [
        {"": name, Wording("Seed", "种子"): str(seed["seed"])}
        | {METRICS[metric].label: value(row["metrics"], metric, at) for metric in (*MAIN, "recall")}
        for name, row in repliers(found).items()
        if row["kind"] == "system"
        for at, seed in enumerate(seeds)
    ]
    note = Wording("The figures behind each mean.", "各均值背后的数字。")
    return Section(Wording("Scores by seed", "各种子的得分"), note, rows)


def claims_by_seed(found: Found) -> Section:
    def heading(seed: int) -> str:
        return Wording(f"Seed {seed}", f"种子 {seed}")

    seeds = found.get("seeds", ())
    rows: list[Row] = [
        {"": read_wording(claim, "claim")}
        | {heading(seed["seed"]): read_wording(seed["claims"][at], "verdict") for seed in seeds}
        for at, claim in enumerate(found["claims"] if len(seeds) > 1 else [])
    ]
    note = Wording(
        "The verdict that each seed alone would have given. Cite the one over all seeds.",
        "只看某一个种子时会得出的判定。引用时请用综合所有种子的判定。",
    )
    return Section(Wording("Claims by seed", "各种子的判定"), note, rows, style="prose")
