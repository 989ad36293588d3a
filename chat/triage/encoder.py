"""The pretrained sentence encoder of a release."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from tokenizers import Tokenizer

from ..networks import Encoder, Key, answering_device


class SentenceEncoder(Protocol):
    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """A unit vector for each text."""


def load_encoder(folder: Path) -> SentenceEncoder:
    return BertEncoder(folder) if (folder / "network.json").exists() else LibraryEncoder(folder)


class BertEncoder(Encoder):
    """A BERT with mean pooling, on the ranker's network.

    That answers in int8, and spares each start the seconds that importing `transformers` takes.
    """

    cpu_batch = 24

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return self.encode([token_ids(self.tokenizer, text) for text in texts], bulk=False)

    def vectors(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.network(tokens, 0)


def token_ids(tokenizer: Tokenizer, text: str) -> Key:
    """The tokenizer's ids plus one, since 0 is padding to our networks."""
    return tuple(number + 1 for number in tokenizer.encode(text).ids)


class LibraryEncoder:
    """Any other model, as sentence-transformers runs it."""

    def __init__(self, folder: Path) -> None:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()
        device = str(answering_device())
        self.model = SentenceTransformer(str(folder), device=device, local_files_only=True).float()

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return self.model.encode(list(texts), normalize_embeddings=True, show_progress_bar=False)
