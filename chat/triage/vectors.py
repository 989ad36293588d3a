"""Sentence vectors that were computed when the release was built."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from ...storage.pairs import text_hash
from .encoder import SentenceEncoder


def key_of(text: str) -> int:
    return int(text_hash(text), 16)


def save_vectors(texts: Sequence[str], vectors: np.ndarray, path: Path) -> None:
    keys = np.fromiter(map(key_of, texts), np.uint64)
    path.write_bytes(save({"keys": keys, "vectors": vectors.astype(np.float16)}))


class StoredVectors:
    """An encoder that first looks each text up in these files."""

    def __init__(self, encoder: SentenceEncoder, paths: Iterable[Path]) -> None:
        self.encoder = encoder
        self.stored: dict[int, np.ndarray] = {}
        for arrays in map(load_file, paths):
            self.stored.update(zip(arrays["keys"].tolist(), arrays["vectors"], strict=True))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        found = {text: self.stored.get(key_of(text)) for text in texts}
        if new := [text for text, vector in found.items() if vector is None]:
            found.update(zip(new, self.encoder(new), strict=True))
        return np.array([found[text] for text in texts], np.float32)
