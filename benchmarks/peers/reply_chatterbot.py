"""ChatterBot's replies: `reply_chatterbot.py DATABASE PAIRS QUERIES`.

PAIRS holds JSON lines, as `huiying pairs` prints them, and is read only if DATABASE is missing.
The output is a reply for each query, a line each, and then their seconds as a line of JSON.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import spacy
from chatterbot import ChatBot, languages
from chatterbot.tagging import LowercaseTagger
from chatterbot.trainers import ListTrainer
from spacy.language import Language
from spacy.tokens import Doc


@Language.component("content_words")
def content_words(document: Doc) -> Doc:
    words = [token for token in document if not (token.is_punct or token.is_space)]
    telling = [word for word in words if not word.is_stop] or words
    document._.search_index = " ".join(word.lower_ for word in telling)
    return document


class JiebaTagger(LowercaseTagger):
    def __init__(self, language: Any = languages.CHI) -> None:
        Doc.set_extension("search_index", default="", force=True)
        self.language = language
        self.nlp = spacy.blank("zh", config={"nlp": {"tokenizer": {"segmenter": "jieba"}}})
        self.nlp.add_pipe("content_words")


def open_bot(database: Path) -> ChatBot:
    address = f"sqlite:///{database}"
    return ChatBot("peer", tagger=JiebaTagger(), database_uri=address, read_only=True)


def learn(pairs: Path, database: Path) -> None:
    partial = database.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    bot = open_bot(partial)
    # One write at the end, in place of one for each pair: the rows are the same.
    statements: list[Any] = []
    store, bot.storage.create_many = bot.storage.create_many, statements.extend
    trainer = ListTrainer(bot, show_training_progress=False)
    for pair in map(json.loads, pairs.read_bytes().splitlines()):
        trainer.train([pair["context"], pair["response"]])
    store(statements)
    bot.storage.close()  # moves SQLite's write-ahead log into the file
    partial.rename(database)


def main(database: Path, pairs: Path, queries: Path) -> None:
    if not database.exists():
        learn(pairs, database)
    bot, seconds = open_bot(database), []
    for query in queries.read_text("utf-8").splitlines():
        start = time.perf_counter()
        reply = bot.get_response(query).text
        seconds.append(time.perf_counter() - start)
        print(reply)
    print(json.dumps({"seconds": seconds, "statements": bot.storage.count()}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
