"""What each part of `default` adds, on the validation pairs of a release.

python benchmarks/parts.py WORKSPACE
"""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from huiying.chat.bot import Bot
from huiying.chat.calibration import SIGNALS
from huiying.chat.pool import Pool
from huiying.chat.systems import SYSTEMS
from huiying.pipeline.evaluation.fitting import Trial
from huiying.text.terms import is_echo

METRICS = ("bleu_2", "gain", "distinct_2", "top_10", "recall")


def show(name: str, cells: Sequence[str]) -> None:
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main(workspace: str) -> None:
    bot = Bot.load(workspace).for_evaluation()
    weights = np.array([bot.assets.calibration.weights[name] for name in SIGNALS])

    def trial(pool: Pool) -> Trial:
        system = replace(SYSTEMS["default"], sources=(pool,))
        found = Trial.of(bot, bot.assets.files["valid.parquet"].checked(), lambda *_: None, system)
        assert found
        return found

    whole = trial(Pool())
    base = whole.scored(weights)

    def row(name: str, tried: Trial, weights: np.ndarray) -> None:
        change = tried.scored(weights).minus(base)
        show(name, ["{:+.3f} [{:+.3f}, {:+.3f}]".format(*change[metric]) for metric in METRICS])

    show("Without", METRICS)
    show("nothing", [f"{base.values()[metric]:.3f}" for metric in METRICS])
    for left_out in (["fit"], ["overlap"], ["agreement", "length"], ["question"], ["closeness"]):
        row(f"signal {' and '.join(left_out)}", whole, weights * ~np.isin(SIGNALS, left_out))
    for source in vars(Pool()):
        row(f"source {source}", trial(replace(Pool(), **{source: 0})), weights)
    echoes = np.array(list(map(is_echo, whole.queries, whole.references)))
    strict = (base.means["recall"] * ~echoes).mean()
    print(f"Recall if a real reply that echoes its query is a miss: {strict:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
