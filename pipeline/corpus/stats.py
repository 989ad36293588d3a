"""Describe a cleaned corpus: its counts, lengths, commonest replies, sources and months."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..runtime.run import Run
from .cleaned import CleanedCorpus
from .keys import hashes

COMMONEST = 10
SHOWN_CHARS = 40


def describe(run: Run) -> str:
    corpus = CleanedCorpus(run)
    if not corpus.count():
        return corpus.summary()
    tallies: dict[str, Counter] = {}
    keys: dict[str, list[np.ndarray]] = {"thread_id": [], "context": [], "response": []}
    for rows in corpus.tables():
        for name, column in tallied_columns(rows).items():
            tallies.setdefault(name, Counter()).update(column.to_pylist())
        for name, found in keys.items():
            found.append(hashes(rows[name].to_pylist()))
    threads, contexts, replies = (np.concatenate(found) for found in keys.values())
    counts = {
        "pairs": len(replies),
        "with history": tallies["has_history"][True],
        "threads": len(np.unique(threads)),
        "distinct contexts": len(np.unique(contexts)),
        "distinct replies": len(np.unique(replies)),
    }
    lengths = [f"  {side:<9} {spread(tallies[side])}" for side in ("context", "response")]
    sections = [
        corpus.summary(),
        listing("Counts", counts.items()),
        "\n".join(["Length in characters", *lengths]),
        listing("Commonest replies", commonest_replies(corpus, replies)),
        listing("By part", tallies["part"].most_common()),
        listing("By source", tallies["source"].most_common()),
        listing("By month", sorted(tallies["month"].items())),
    ]
    return "\n\n".join(sections)


def tallied_columns(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    """Columns of few distinct values, which can be counted in little memory."""
    month = pc.utf8_slice_codeunits(rows["date"].cast(pa.string()), 0, len("2024-01"))
    return {
        "context": pc.utf8_length(rows["context"]),
        "response": pc.utf8_length(rows["response"]),
        "has_history": pc.greater(pc.list_value_length(rows["history"]), 0),
        "part": rows["part"],
        "source": rows["source"],
        "month": month.fill_null("no date"),
    }


def spread(counts: Counter[int]) -> str:
    lengths, weights = list(counts), list(counts.values())
    mean = np.average(lengths, weights=weights)
    median, high = np.quantile(lengths, [0.5, 0.9], weights=weights, method="inverted_cdf")
    return (
        f"shortest {min(lengths):,}, median {median:,}, mean {mean:.1f}, "
        f"90th percentile {high:,}, longest {max(lengths):,}"
    )


def commonest_replies(corpus: CleanedCorpus, keys: np.ndarray) -> list[tuple[str, int]]:
    """Count hashes, and then fetch the texts of the commonest. Earlier ones win ties."""
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    top = np.lexsort((firsts, -counts))[:COMMONEST]
    texts, start = {}, 0
    for rows in corpus.tables():
        for at in firsts[top]:
            if start <= at < start + len(rows):
                texts[at] = " ".join(rows["response"][at - start].as_py().split())[:SHOWN_CHARS]
        start += len(rows)
    return [(texts[firsts[place]], int(counts[place])) for place in top]


def listing(title: str, counts: Iterable[tuple[str, int]]) -> str:
    return "\n".join([title, *(f"{count:>11,}  {name}" for name, count in counts)])
