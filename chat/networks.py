"""Trained networks, behind methods that take words."""

from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache

from ..models.beam import beam_search
from ..models.device import mixed_precision
from ..models.ranker import CONTEXT, REPLY
from ..models.sequences import Sequences
from ..models.store import load_network
from ..text.vocabulary import Vocabulary
from .tokens import MAX_REPLY, Words, context_ids, ranker_ids, reply_ids, retriever_ids

BATCH = 128
REMEMBERED = 50_000  # inputs whose generated replies are kept


class Trained:
    def __init__(self, folder: Path) -> None:
        self.network = load_network(folder)
        self.vocabulary = Vocabulary.load(folder)

    def in_batches(self, compute: Callable[..., Any], *sides: Sequence[Sequence[int]]) -> list[Any]:
        """One result for each row of the sides, computed in batches of similar length."""
        packed = [Sequences.of(side) for side in sides]
        results: list[Any] = [None] * len(packed[0])
        for rows in packed[0].by_length(BATCH):
            batch = (torch.from_numpy(side.padded(rows)).to(self.network.device) for side in packed)
            for row, result in zip(rows, compute(*batch), strict=True):
                results[row] = result
        return results


class Encoder(Trained):
    def encode(self, ids: Sequence[Sequence[int]], bulk: bool, *arguments: int) -> np.ndarray:
        """Only bulk work uses bf16, whose rounding would make a query depend on its batch."""

        def compute(tokens: torch.Tensor) -> np.ndarray:
            with mixed_precision(tokens.device, bulk), torch.inference_mode():
                return self.network(tokens, *arguments).cpu().numpy()

        return np.array(self.in_batches(compute, ids), dtype=np.float32)


class Retriever(Encoder):
    def contexts(self, texts: Sequence[Words], bulk: bool = False) -> np.ndarray:
        return self.encode([retriever_ids(self.vocabulary, words) for words in texts], False)


class Ranker(Encoder):
    def contexts(self, texts: Sequence[Words], bulk: bool = False) -> np.ndarray:
        return self.encode([ranker_ids(self.vocabulary, words) for words in texts], bulk, CONTEXT)

    def replies(self, texts: Sequence[Words], bulk: bool = False) -> np.ndarray:
        return self.encode([ranker_ids(self.vocabulary, words) for words in texts], bulk, REPLY)


class Generator(Trained):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        # Most inputs are stored contexts, which come up again and again.
        self.remembered: LRUCache = LRUCache(REMEMBERED)
        self.lock = Lock()

    def generate(self, texts: Sequence[Words], width: int) -> list[list[str]]:
        """The beam's replies to each text, best first."""
        keys = [(width, *context_ids(self.vocabulary, words)) for words in texts]
        with self.lock:
            replies = {key: self.remembered.get(key) for key in keys}
        new = [key for key, known in replies.items() if known is None]
        beams = self.in_batches(
            lambda contexts: beam_search(self.network, contexts, width, MAX_REPLY),
            [key[1:] for key in new],
        )
        with self.lock:
            for key, beam in zip(new, beams, strict=True):
                written = [self.vocabulary.decode(reply.tokens).strip() for reply in beam]
                replies[key] = self.remembered[key] = written
        return [replies[key] or [] for key in keys]

    def log_likelihoods(
        self, contexts: Sequence[Words], replies: Sequence[Words]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each reply's log-probability given its context, and its length in tokens."""

        @torch.inference_mode()
        def compute(replies: torch.Tensor, contexts: torch.Tensor) -> list[float]:
            return (-self.network.token_losses(contexts, replies).sum(1)).tolist()

        sources = [context_ids(self.vocabulary, words) for words in contexts]
        targets = [reply_ids(self.vocabulary, words) for words in replies]
        return np.array(self.in_batches(compute, targets, sources)), np.array([*map(len, targets)])
