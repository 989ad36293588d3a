"""What the paper reports, and a verdict on each of its claims."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...text.wording import Wording, both_languages
from .bootstrap import MIN_EXAMPLES, Draws
from .seeds import over_seeds, sign_of

BLEU = ("bleu_1", "bleu_2", "bleu_3")
DISTINCT = ("distinct_1", "distinct_2")
BASELINES = ("seq2seq", "tfidf", "transformer", "tfidf-seq2seq")
SCORES = {
    "seq2seq": (8.457, 4.668, 3.589, 0.167, 0.417),
    "tfidf": (11.53, 7.50, 6.24, 0.28, 0.654),
    "transformer": (9.71, 5.74, 4.34, 0.22, 0.630),
    "tfidf-seq2seq": (11.92, 6.756, 5.16, 0.204, 0.499),
    "paper": (12.71, 8.13, 6.41, 0.23, 0.660),
}
PUBLISHED: dict[str, Any] = {
    "table": {name: dict(zip(BLEU + DISTINCT, row, strict=True)) for name, row in SCORES.items()},
    "seconds_per_epoch": {"seq2seq": 1800, "generator": 300},
    "sources": {
        "tfidf-seq2seq": {"retrieved": 437, "generated": 563},
        "paper": {"retrieved": 226, "generated": 724},
    },
}
SPEED_UP = 6
OUTCOMES_IN_CHINESE = {
    "held": "成立",
    "failed": "不成立",
    "within noise": "在误差范围内",
    "not tested": "未检验",
}


class Claim(NamedTuple):
    """That `winner` is above `factor` times each of `losers`, on each of `metrics`."""

    text: Wording
    winner: str
    losers: Sequence[str]
    metrics: Sequence[str]
    factor: float = 1


CLAIMS = (
    Claim(
        Wording("The compound system beats every baseline on BLEU", "复合系统的 BLEU 高于所有基线"),
        "paper",
        BASELINES,
        BLEU,
    ),
    Claim(
        Wording("It beats every baseline on Distinct-2", "它的 Distinct-2 高于所有基线"),
        "paper",
        BASELINES,
        ["distinct_2"],
    ),
    Claim(
        Wording("It trails TF-IDF retrieval on Distinct-1", "它的 Distinct-1 低于 TF-IDF 检索"),
        "tfidf",
        ["paper"],
        ["distinct_1"],
    ),
    # The published table gives 6.6% and 12.7% for these two comparisons.
    Claim(
        Wording("It gains 6% in BLEU over earlier models", "它的 BLEU 比此前的模型高 6%"),
        "paper",
        ["tfidf-seq2seq"],
        ["bleu_1"],
        1.06,
    ),
    Claim(
        Wording("It gains 12% in diversity", "它的多样性高 12%"),
        "paper",
        ["tfidf-seq2seq"],
        ["distinct_1"],
        1.12,
    ),
    Claim(
        Wording("The Transformer beats Seq2seq on BLEU", "Transformer 的 BLEU 高于 Seq2seq"),
        "transformer",
        ["seq2seq"],
        BLEU,
    ),
    Claim(
        Wording("The Transformer beats Seq2seq on diversity", "Transformer 的多样性高于 Seq2seq"),
        "transformer",
        ["seq2seq"],
        DISTINCT,
    ),
)
NEEDS_EXPERIMENT = Wording(
    "It needs the baselines: run `huiying experiment`.",
    "需要基线系统：请运行 `huiying experiment`。",
)


def verdicts(
    draws: Sequence[Mapping[str, Draws]], training: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Each argument has an item for each training seed."""
    return [*(judge(claim, *draws) for claim in CLAIMS), judge_speed(*training)]


def judge(claim: Claim, *by_seed: Mapping[str, Draws]) -> dict[str, Any]:
    """Held if every comparison is clear in its favour, failed if any is clear against it."""
    if not by_seed[0].keys() >= {claim.winner, *claim.losers}:
        return verdict(claim.text, "not tested", NEEDS_EXPERIMENT)
    margins = {
        (loser, metric): over_seeds(
            [one[claim.winner][metric] - claim.factor * one[loser][metric] for one in by_seed]
        )
        for loser in claim.losers
        for metric in claim.metrics
    }
    if any(margin["low"] is None for margin in margins.values()):
        why = Wording(
            f"An interval needs {MIN_EXAMPLES} test pairs.",
            f"计算区间需要 {MIN_EXAMPLES} 对测试数据。",
        )
        return verdict(claim.text, "not tested", why)
    signs = [sign_of(margin) for margin in margins.values()]
    ahead, behind, level = map(signs.count, (1, -1, 0))
    why = Wording(
        f"{ahead} for, {behind} against, {level} within noise.",
        f"{ahead} 项支持，{behind} 项反对，{level} 项在误差范围内。",
    )
    evidence = [
        {"system": claim.winner, "against": loser, "factor": claim.factor, "metric": metric}
        | {"margin": margin}
        for (loser, metric), margin in margins.items()
    ]
    return verdict(claim.text, ("failed", "within noise", "held")[min(signs) + 1], why, evidence)


def judge_speed(*by_seed: Mapping[str, Any]) -> dict[str, Any]:
    text = Wording(
        "The Transformer trains six times faster than Seq2seq",
        "Transformer 的训练速度是 Seq2seq 的六倍",
    )
    if "seq2seq" not in by_seed[0]:
        return verdict(text, "not tested", NEEDS_EXPERIMENT)
    timed = [(training["seq2seq"], training["generator"]) for training in by_seed]
    if {network["device"] for pair in timed for network in pair} != {"cuda"}:
        return verdict(
            text,
            "not tested",
            Wording(
                "It needs both generators trained on a GPU.", "需要两个生成模型都在 GPU 上训练。"
            ),
        )
    ratios = [slow["seconds_per_epoch"] / fast["seconds_per_epoch"] for slow, fast in timed]
    shown = ", ".join(f"{ratio:.2f}" for ratio in ratios)
    why = Wording(
        f"An epoch of Seq2seq took {shown} times as long, in one timing for each seed.",
        f"每个种子计时一次，Seq2seq 每轮的用时是它的 {shown} 倍。",
    )
    if min(ratios) < SPEED_UP <= max(ratios):
        return verdict(text, "within noise", why)
    return verdict(text, "held" if min(ratios) >= SPEED_UP else "failed", why)


def verdict(
    claim: Wording, outcome: str, why: Wording, evidence: Sequence[Any] = ()
) -> dict[str, Any]:
    return {
        **both_languages("claim", claim),
        **both_languages("verdict", Wording(outcome, OUTCOMES_IN_CHINESE[outcome])),
        **both_languages("why", why),
        "evidence": list(evidence),
    }
