"""How many of a release's contexts a network does in a second, as the `index` stage uses it.

python benchmarks/ours_bulk.py WORKSPACE retriever|ranker|generator
"""

import sys
import time
from functools import partial

from huiying.chat import Bot

TEXTS = 1000


def main(workspace: str, name: str) -> None:
    assets = Bot.load(workspace).assets
    rows = range(len(assets.corpus))
    (texts,) = assets.corpus.values(rows[:: max(1, len(rows) // TEXTS)], "context_words")
    if name == "generator":
        work = partial(assets.generator().best_ids, width=assets.settings.beam_width)
    else:
        work = partial(getattr(assets, name).contexts, bulk=True)
    start = time.perf_counter()
    work(texts)
    print(round(len(texts) / (time.perf_counter() - start), 1))


if __name__ == "__main__":
    main(*sys.argv[1:])
