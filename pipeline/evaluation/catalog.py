"""How each metric and each replier is named, printed and signed."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, NamedTuple

from ...text.wording import Wording
from . import bootstrap

WORDS = f"unit:word|jieba:{version('jieba')}|dictionary:stock|punctuation:no"
LETTERS = "unit:character|punctuation:no"
BLEU = f"level:corpus|case:mixed|smooth:none|sacrebleu:{version('sacrebleu')}"


class Metric(NamedTuple):
    label: str
    digits: str  # a format
    settings: str


METRICS = {
    **{f"bleu_{n}": Metric(f"BLEU-{n}", ".2f", f"{WORDS}|{BLEU}") for n in (1, 2, 3)},
    **{
        f"char_bleu_{n}": Metric(
            Wording(f"Char BLEU-{n}", f"按字 BLEU-{n}"), ".2f", f"{LETTERS}|{BLEU}"
        )
        for n in (1, 2, 3)
    },
    "gain": Metric(Wording("Gain", "增益"), ".2f", f"order:2|rotations:10|{WORDS}|{BLEU}"),
    **{f"distinct_{n}": Metric(f"Distinct-{n}", ".3f", f"{WORDS}|over:words") for n in (1, 2)},
    "echo": Metric(Wording("Echo", "复读率"), ".1%", f"{LETTERS}|threshold:0.6"),
    "top_10": Metric(Wording("Top-10", "前十占比"), ".1%", "unit:reply"),
    "length": Metric(Wording("Length", "长度"), ".1f", LETTERS),
    "empty": Metric(Wording("Empty", "空回复"), ".1%", LETTERS),
    "recall": Metric(
        Wording("Recall at 1 of 10", "十选一命中率"), ".1%", "distractors:9|seed:0|ties:miss"
    ),
}

ABLATION_LABELS = {
    **{f"k-{k}": f"K = {k}" for k in (1, 5, 10)},
    "query-only": Wording("Generating from the query alone", "只根据消息生成"),
    "or": Wording("“Or” in place of “and”", "把“且”换成“或”"),
    "stop-words": Wording("Stop words kept in ranking", "排序时保留停用词"),
}
CONTROL_LABELS = {
    "random": Wording("A random stored reply", "随机一条语料回复"),
    "echo": Wording("The query repeated", "照搬消息"),
    "constant": Wording("One constant reply", "固定一句回复"),
    "people": Wording("The real replies", "真实回复"),
}
LABELS = {
    "default": Wording("Default", "默认系统"),
    "paper": Wording("Paper (compound)", "论文系统（复合）"),
    "transformer": "Transformer",
    "seq2seq": "Seq2seq",
    "tfidf": Wording("TF-IDF retrieval", "TF-IDF 检索"),
    "tfidf-seq2seq": "TF-IDF + Seq2seq",
    "tfidf-top5": Wording("TF-IDF top 5, pre-screened", "TF-IDF 前五，经预筛选"),
    **ABLATION_LABELS,
    **CONTROL_LABELS,
}
NETWORK_LABELS = {
    "retriever": Wording("Siamese BiLSTM", "孪生 BiLSTM"),
    "generator": "Transformer",
    "seq2seq": "Seq2seq",
    "ranker": Wording("Ranker", "排序模型"),
}


def label(name: str) -> str:
    return LABELS.get(name, name)


def kind(name: str) -> str:
    if name in CONTROL_LABELS:
        return "reference" if name == "people" else "control"
    return "ablation" if name in ABLATION_LABELS else "system"


def printed(estimate: Mapping[str, Any] | None, digits: str) -> str:
    """A figure, its spread over seeds, and its interval. A dash where it does not apply."""
    if estimate is None:
        return "–"
    value, low, high = (estimate[part] for part in bootstrap.Estimate._fields)
    spread = f" ± {estimate['sd']:{digits.lstrip('+')}}" if "sd" in estimate else ""
    return f"{value:{digits}}{spread}" + (
        "" if low is None else f" [{low:{digits}}, {high:{digits}}]"
    )


def signatures(test: str, pairs: int, generators: str, machine: str) -> dict[str, str]:
    """Two figures can be compared only if their signatures are equal."""
    settings = {name: metric.settings for name, metric in METRICS.items()} | {
        "perplexity": f"unit:token|vocabulary:{generators}",
        "latency": f"batch:1|memo:cleared|{machine}",
        "intervals": bootstrap.SIGNATURE,
    }
    return {name: f"{name}|{text}|test:{test}|n:{pairs}|v:1" for name, text in settings.items()}
