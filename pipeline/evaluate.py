"""The `evaluate` stage."""

from .run import Result, Run


def evaluate(
    run: Run,
    clean: Result,
    split: Result,
    retriever: Result,
    generator: Result,
    ranker: Result,
    release: Result,
    seq2seq: Result | None = None,
) -> Result:
    return Result()
