"""Blind ratings of replies: 0 unrelated or broken, 1 passable, 2 fitting and specific.

python benchmarks/ratings.py queries REPLIES.parquet > queries.txt
python benchmarks/ratings.py sheet REPLIES.parquet PEER.txt > sheet.txt
python benchmarks/ratings.py score REPLIES.parquet PEER.txt RATINGS.txt

REPLIES.parquet comes from `evaluate`. PEER.txt holds a peer's reply to each query, a line each.
RATINGS.txt holds a line for each query of the sheet: its number, then its three ratings.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

QUERIES = 200
SYSTEMS = ["default", "paper", "peer"]


def sample(replies: str) -> pd.DataFrame:
    table = pd.read_parquet(replies)
    ours, paper = (table[table.system == name].set_index("example") for name in SYSTEMS[:2])
    chosen = ours.sample(QUERIES, random_state=0)
    return chosen.assign(default=chosen.reply, paper=paper.reply).reset_index()


def orders() -> np.ndarray:
    """For each query, the system that stands in each place of the sheet."""
    return np.random.default_rng(0).permuted(np.tile(range(len(SYSTEMS)), (QUERIES, 1)), axis=1)


def with_peer(replies: str, peer: str) -> pd.DataFrame:
    return sample(replies).assign(peer=Path(peer).read_text("utf-8").split("\n")[:QUERIES])


def queries(replies: str) -> None:
    print(*sample(replies)["query"], sep="\n")


def sheet(replies: str, peer: str) -> None:
    for (number, row), order in zip(with_peer(replies, peer).iterrows(), orders(), strict=True):
        print(f"{number} {row['query']}")
        for letter, system in zip("ABC", order, strict=True):
            print(f"  {letter} {row[SYSTEMS[system]]}")


def score(replies: str, peer: str, ratings: str) -> None:
    table, given = with_peer(replies, peer), np.loadtxt(ratings, dtype=int)
    marks = np.take_along_axis(given[given[:, 0].argsort(), 1:], orders().argsort(1), 1)
    resamples = np.random.default_rng(0).integers(QUERIES, size=(1000, QUERIES))
    twos = (marks == 2)[resamples].sum(1)
    for at, name in enumerate(SYSTEMS):
        counts = np.bincount(marks[:, at], minlength=3)
        low, high = np.percentile(twos[:, 0] / twos[:, at].clip(1), [2.5, 97.5])
        ratio = (marks[:, 0] == 2).sum() / max(1, counts[2])
        print(f"{name}: 0, 1, 2 = {counts}; default's 2s {ratio:.2f} [{low:.2f}, {high:.2f}] times")
    thirds = np.array_split(marks[table.confidence.argsort(), 0], 3)
    for name, third in zip(("bottom", "middle", "top"), thirds, strict=True):
        margin = 1.96 * third.std(ddof=1) / len(third) ** 0.5
        print(f"{name} third: {third.mean():.2f} ± {margin:.2f}, {(third == 2).mean():.0%} 2s")


if __name__ == "__main__":
    {"queries": queries, "sheet": sheet, "score": score}[sys.argv[1]](*sys.argv[2:])
