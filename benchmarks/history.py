"""What `default` gains from the conversation: recall on third turns, and after a change of topic.

python benchmarks/history.py WORKSPACE DIALOGUES.jsonl.gz

Each line of the file is a list of turns that the release has not trained on.
"""

import gzip
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from huiying.chat.bot import Bot
from huiying.pipeline.evaluation.bootstrap import estimates
from huiying.pipeline.evaluation.catalog import printed
from huiying.pipeline.evaluation.later_turns import history_draws
from huiying.storage.pairs import Pair, write_pairs


def main(workspace: str, dialogues: str) -> None:
    with gzip.open(dialogues, "rt", encoding="utf-8") as lines:
        talks = [turns for turns in map(json.loads, lines) if len(turns) > 2]
    pairs = [Pair(*turns[at : at + 2], history=turns[:at]) for turns in talks for at in (0, 1)]
    bot = Bot.load(workspace).for_evaluation()
    with TemporaryDirectory() as folder:
        write_pairs(path := Path(folder, "pairs.parquet"), pairs)
        for kind, draws in history_draws(bot, path).items():
            figures = estimates(draws).items()
            print(kind, *(f"{name} {printed(one._asdict(), '.1%')}" for name, one in figures))
    queries = [turns[1] for turns in talks[:200]]
    alone, after = (bot.reply_many(queries, each) for each in (None, [t[:1] for t in talks[:200]]))
    changed = sum(one.text != other.text for one, other in zip(alone, after, strict=True))
    print(f"History changed {changed} of {len(queries)} replies.")


if __name__ == "__main__":
    main(*sys.argv[1:])
