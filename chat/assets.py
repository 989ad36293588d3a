"""A release's networks, indexes and settings. Each is loaded and checked on first use."""

from collections.abc import Callable, Mapping
from functools import cached_property
from os.path import commonpath
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

import numpy as np

from ..settings.bot import ChatSettings
from ..settings.triage import TriageSettings
from ..storage.arrays import read_matrix
from ..storage.cache import File, checked_paths
from ..storage.description import Description
from ..storage.files import read_json
from ..storage.forgotten import Forgotten
from ..text.segment import Segmenter
from ..text.tfidf import TfIdf
from .calibration import Calibration
from .corpus import Corpus
from .networks import Generator, Ranker, Retriever
from .search.dense import DenseIndex
from .search.lexical import LexicalIndex
from .search.shortlists import Shortlister

T = TypeVar("T")


class ReleaseAssets:
    def __init__(self, files: Mapping[str, File], description: Description) -> None:
        """`files` go by their names in a release, though they may still be stage outputs."""
        self.files = files
        # Format version 1 has no `triage`, and some `chat` settings that have since gone.
        chat = {key: v for key, v in description.chat.items() if key in ChatSettings.model_fields}
        self.settings = ChatSettings(**chat)
        self.triage = TriageSettings(**description.triage)
        self.rules_off = description.rules_off
        self.forgotten = Forgotten(**description.forgotten)
        self.forgotten_since = Forgotten()  # its workspace's, which a `Watch` keeps up to date
        self.loaded: dict[str, Any] = {}
        self.lock = RLock()

    def has_forgotten(self, text: str) -> bool:
        """Whether the text holds any that was forgotten, before the release was built or since."""
        return self.forgotten.holds(text) or self.forgotten_since.holds(text)

    def has(self, name: str) -> bool:
        return any(file.partition("/")[0] == name for file in self.files)

    def load(self, name: str, loader: Callable[[Path], T]) -> T:
        """`name` is a file, or a network's folder."""

        def read() -> T:
            inside = self.paths(*(file for file in self.files if file.startswith(f"{name}/")))
            return loader(Path(commonpath(inside)) if inside else self.files[name].checked())

        return self.once(name, read)

    def once(self, name: str, make: Callable[[], T]) -> T:
        if name not in self.loaded:
            with self.lock:
                if name not in self.loaded:
                    self.loaded[name] = make()
        return self.loaded[name]

    def paths(self, *names: str) -> list[Path]:
        return checked_paths([self.files[name] for name in names])

    @property
    def corpus(self) -> Corpus:
        return self.once("corpus", lambda: Corpus.of(self.files))

    @cached_property
    def segmenter(self) -> Segmenter:
        return self.load("dictionary.txt", Segmenter) if self.has("dictionary.txt") else Segmenter()

    @property
    def retriever(self) -> Retriever:
        return self.load("retriever", Retriever)

    @property
    def ranker(self) -> Ranker:
        return self.load("ranker", Ranker)

    @cached_property
    def calibration(self) -> Calibration:
        return self.load("calibration.json", Calibration.read)

    def generator(self, name: str = "generator") -> Generator:
        return self.load(name, Generator)

    @cached_property
    def written(self) -> np.ndarray | None:
        """The generator's best reply to each context, if the release was built to serve `paper`."""
        name = f"index/written-{self.settings.beam_width}.npy"
        return read_matrix(*self.paths(name)) if name in self.files else None

    def effort(self, index: str) -> dict[str, int]:
        """How hard an approximate index searches. Empty for an exact one."""
        return self.load(f"index/{index}.json", read_json).get("effort", {})

    def dense(self, name: str) -> DenseIndex:
        def read() -> DenseIndex:
            codes, lists = self.paths(f"index/{name}.npy", f"index/{name}.faiss")
            return DenseIndex(read_matrix(codes), Shortlister.read(lists, **self.effort(name)))

        return self.once(f"index/{name}", read)

    def lexical(self, unit: str) -> LexicalIndex:
        def read() -> LexicalIndex:
            return LexicalIndex(self.files[f"index/{unit}.arrow"].checked(), **self.effort(unit))

        return self.once(f"index/{unit}", read)

    def tfidf(self, unit: str) -> TfIdf:
        return self.lexical(unit).tfidf
