"""How each metric and each replier is named, printed and signed."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, NamedTuple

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
    **{f"char_bleu_{n}": Metric(f"Char BLEU-{n}", ".2f", f"{LETTERS}|{BLEU}") for n in (1, 2, 3)},
    "gain": Metric("Gain", ".2f", f"order:2|rotations:10|{WORDS}|{BLEU}"),
    **{f"distinct_{n}": Metric(f"Distinct-{n}", ".3f", f"{WORDS}|over:words") for n in (1, 2)},
    "echo": Metric("Echo", ".1%", f"{LETTERS}|threshold:0.6"),
    "top_10": Metric("Top-10", ".1%", "unit:reply"),
    "length": Metric("Length", ".1f", LETTERS),
    "empty": Metric("Empty", ".1%", LETTERS),
    "recall": Metric("Recall at 1 of 10", ".1%", "distractors:9|seed:0|ties:miss"),
}

ABLATION_LABELS = {
    **{f"k-{k}": f"K = {k}" for k in (1, 5, 10)},
    "query-only": "Generating from the query alone",
    "or": "“Or” in place of “and”",
    "stop-words": "Stop words kept in ranking",
}
CONTROL_LABELS = {
    "random": "A random stored reply",
    "echo": "The query repeated",
    "constant": "One constant reply",
    "people": "The real replies",
}
LABELS = {
    "default": "Default",
    "paper": "Paper (compound)",
    "transformer": "Transformer",
    "seq2seq": "Seq2seq",
    "tfidf": "TF-IDF retrieval",
    "tfidf-seq2seq": "TF-IDF + Seq2seq",
    "tfidf-top5": "TF-IDF top 5, pre-screened",
    **ABLATION_LABELS,
    **CONTROL_LABELS,
}
NETWORK_LABELS = {
    "retriever": "Siamese BiLSTM",
    "generator": "Transformer",
    "seq2seq": "Seq2seq",
    "ranker": "Ranker",
}


def label(name: str) -> str:
    return LABELS.get(name, name)


def kind(name: str) -> str:
    if name in CONTROL_LABELS:
        return "reference" if name == "people" else "control"
    return "ablation" if name in ABLATION_LABELS else "system"


def printed(estimate: Mapping[str, Any] | None, digits: str) -> str:
    """A figure, then its interval in brackets. A dash where it does not apply."""
    if estimate is None:
        return "–"
    value, low, high = (estimate[part] for part in bootstrap.Estimate._fields)
    return f"{value:{digits}}" + ("" if low is None else f" [{low:{digits}}, {high:{digits}}]")


def signatures(test: str, pairs: int, generators: str, machine: str) -> dict[str, str]:
    """Two figures can be compared only if their signatures are equal."""
    settings = {name: metric.settings for name, metric in METRICS.items()} | {
        "perplexity": f"unit:token|vocabulary:{generators}",
        "latency": f"batch:1|memo:cleared|{machine}",
        "intervals": bootstrap.SIGNATURE,
    }
    return {name: f"{name}|{text}|test:{test}|n:{pairs}|v:1" for name, text in settings.items()}
