"""The parts of a release. Each is loaded, and its digests checked, when it is first used."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

from ..settings.bot import ChatSettings
from ..storage.cache import File
from ..storage.files import read_json
from ..storage.forgotten import Forgotten
from ..text.segment import Segmenter
from ..text.tfidf import TfIdf
from .corpus import Corpus
from .networks import Generator, Ranker, Retriever
from .search import DenseIndex, LexicalIndex

T = TypeVar("T")


class Parts:
    def __init__(self, files: Mapping[str, File], description: Mapping[str, Any]) -> None:
        """`files` go by their names in a release, though they may still be stage outputs."""
        self.files = files
        self.settings = ChatSettings(**description["chat"])
        self.rules_off: list[str] = description["rules_off"]
        self.forgotten = Forgotten(**description.get("forgotten", {}))
        self.loaded: dict[str, Any] = {}
        self.lock = RLock()

    def has(self, name: str) -> bool:
        return any(file.partition("/")[0] == name for file in self.files)

    def load(self, name: str, loader: Callable[[Path], T]) -> T:
        """`name` is a file, or a network's folder."""
        with self.lock:
            if name not in self.loaded:
                inside = [f.checked() for n, f in self.files.items() if n.startswith(f"{name}/")]
                self.loaded[name] = loader(
                    inside[0].parent if inside else self.files[name].checked()
                )
            return self.loaded[name]

    @property
    def corpus(self) -> Corpus:
        return self.load("pairs.parquet", Corpus)

    @cached_property
    def segmenter(self) -> Segmenter:
        return self.load("dictionary.txt", Segmenter) if self.has("dictionary.txt") else Segmenter()

    @property
    def retriever(self) -> Retriever:
        return self.load("retriever", Retriever)

    @property
    def ranker(self) -> Ranker:
        return self.load("ranker", Ranker)

    @property
    def calibration(self) -> dict[str, Any]:
        return self.load("calibration.json", read_json)

    def generator(self, name: str = "generator") -> Generator:
        return self.load(name, Generator)

    def dense(self, name: str) -> DenseIndex:
        return self.load(f"index/{name}.faiss", DenseIndex)

    def lexical(self, unit: str) -> LexicalIndex:
        return self.load(f"index/{unit}.parquet", LexicalIndex)

    def tfidf(self, unit: str) -> TfIdf:
        return self.load(f"index/{unit}.json", lambda path: TfIdf(**read_json(path)))
