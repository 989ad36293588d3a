"""Fit the constants of `chat/calibration.py` on rated replies, and show what each signal adds.

python benchmarks/weights.py RATINGS WORKSPACE...

RATINGS is a TSV file, perhaps gzipped, with `query`, `reply` and `rating` (0, 1 or 2). Only rated
candidates count, so it should rate the best few of each release. Use validation queries.
"""

import csv
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression

from huiying.chat.bot import Bot
from huiying.chat.calibration import ODDS, PENALTIES, WEIGHTS
from huiying.chat.choosers.default import Shortlist
from huiying.chat.pool import Pool
from huiying.chat.systems import SYSTEMS

WORTH = {0: 0, 1: 0.6, 2: 2}  # at an even worth, the blandest reply would win
SCALE = 13  # from worth to the units of a score, in which `chat.variety` is given
WIDE = replace(SYSTEMS["default"], sources=(Pool(), Shortlist(24)))


def rated_candidates(workspace: str, ratings: pd.DataFrame) -> pd.DataFrame:
    replies = Bot.load(workspace).for_evaluation().reply_many([*{*ratings["query"]}], system=WIDE)
    rows = [
        {"workspace": workspace, "query": reply.query, "reply": c.text, "score": c.score}
        | c.signals
        for reply in replies
        for c in reply.candidates
        if not c.ruled_out
    ]
    return pd.DataFrame(rows).merge(ratings)


def show_weights(rated: pd.DataFrame, signals: list[str]) -> None:
    """A choice is among one query's candidates, so each is taken less their mean."""
    table = rated[signals].assign(worth=rated["rating"].map(WORTH))
    table -= table.groupby(rated["query"]).transform("mean")

    def fitted(names: list[str]) -> tuple[np.ndarray, float]:
        model = LinearRegression().fit(table[names], table["worth"])
        return model.coef_ * SCALE, model.score(table[names], table["worth"]) ** 0.5

    weights, whole = fitted(signals)
    print(f"Correlation with {len(table):,} ratings: {whole:.3f}")
    for name, weight in zip(signals, weights, strict=True):
        _, without = fitted([other for other in signals if other != name])
        print(f"  {name}: weight {weight:.2f}, correlation without it {without:.3f}")


def main(path: str, *workspaces: str) -> None:
    ratings = pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, keep_default_na=False)
    ratings = ratings[["query", "reply", "rating"]].drop_duplicates(["query", "reply"])
    rated = pd.concat(rated_candidates(workspace, ratings) for workspace in workspaces)
    for workspace, own in rated.groupby("workspace"):
        print(workspace)
        show_weights(own, [*WEIGHTS, *PENALTIES])
    best = rated.sort_values("score").groupby(["workspace", "query"]).tail(2)
    odds = LogisticRegression(C=100).fit(best[[*ODDS]], best["rating"] > 0)
    found = dict(zip(ODDS, odds.coef_[0].round(2).tolist(), strict=True))
    print(f"ODDS, ODDS_AT_ZERO = {found}, {odds.intercept_[0]:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
