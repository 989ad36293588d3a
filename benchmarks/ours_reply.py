"""Huiying's replies, one query at a time, with the seconds that each took."""

import argparse
import json
import time
from pathlib import Path
from typing import Any

from huiying.chat import Bot
from huiying.chat.tokens import context_ids


def make_cold(bot: Bot) -> None:
    """Drop every generated reply that is remembered or was computed ahead."""
    bot.assets.generator().remembered.clear()
    bot.assets.written = None


def generator_inputs(bot: Bot, reply: Any) -> list[dict[str, Any]]:
    """The token ids of the query and of each retrieved context, and what was written for each."""
    written = {c.context: c.text for c in reply.candidates if c.source == "generated"}
    texts = [bot.turn(reply.query, ()).query]
    texts += [c.context for c in reply.candidates if c.source != "generated"]
    vocabulary, cut = bot.assets.generator().vocabulary, bot.assets.segmenter.cut
    return [
        {"ids": context_ids(vocabulary, cut(text)), "reply": written.get(text)}
        for text in dict.fromkeys(texts)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("system")
    parser.add_argument("queries", type=Path, help="a query on each line")
    parser.add_argument("--cold", action="store_true")
    options = parser.parse_args()
    bot, seconds, replies = Bot.load(options.workspace), [], []
    for query in options.queries.read_text("utf-8").splitlines():
        if options.cold:
            make_cold(bot)
        start = time.perf_counter()
        replies.append(bot.reply(query, system=options.system))
        seconds.append(time.perf_counter() - start)
    inputs = [generator_inputs(bot, reply) for reply in replies if options.cold]
    said = {"replies": [r.text for r in replies], "sources": [r.source for r in replies]}
    print(json.dumps({"seconds": seconds, "inputs": inputs, **said}))


if __name__ == "__main__":
    main()
