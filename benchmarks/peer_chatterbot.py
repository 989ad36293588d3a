"""ChatterBot's replies, a line for each query. It runs in an environment of its own.

python -m venv peer && peer/bin/pip install chatterbot==1.2.15 spacy jieba
huiying pairs > pairs.jsonl
peer/bin/python benchmarks/peer_chatterbot.py pairs.jsonl queries.txt > peer.txt
"""

import json
import statistics
import sys
import tempfile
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


def main(pairs: str, queries: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = f"sqlite:///{folder}/peer.db"
        bot = ChatBot("peer", tagger=JiebaTagger(), database_uri=database, read_only=True)
        # One write at the end, in place of one for each pair: the rows are the same.
        statements: list[Any] = []
        store, bot.storage.create_many = bot.storage.create_many, statements.extend
        trainer = ListTrainer(bot, show_training_progress=False)
        for pair in map(json.loads, Path(pairs).read_bytes().splitlines()):
            trainer.train([pair["context"], pair["response"]])
        store(statements)
        seconds = []
        for query in Path(queries).read_text("utf-8").splitlines():
            start = time.perf_counter()
            print(bot.get_response(query).text)
            seconds.append(time.perf_counter() - start)
        print(f"median {statistics.median(seconds) * 1000:.0f} ms a reply", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
