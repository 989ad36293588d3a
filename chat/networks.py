"""Trained networks, behind methods that take words."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache

from ..models.beam import beam_search
from ..models.device import NoGpuError, best_device, mixed_precision
from ..models.int8 import suits_int8, to_int8
from ..models.ranker import CONTEXT, REPLY, pooled
from ..models.sequences import PAD, Sequences
from ..models.store import load_network
from ..settings.load import Device, chosen_device
from ..storage.errors import UserError
from ..text.vocabulary import Vocabulary
from .tokens import MAX_REPLY, Words, context_ids, ranker_ids, reply_ids, retriever_ids

GPU_BATCH = 512

Key = tuple[int, ...]


def answering_device(choice: Device | None = None) -> torch.device:
    """The device of this choice or, without one, of the `device` setting."""
    try:
        return best_device(choice or chosen_device())
    except NoGpuError:
        raise UserError(
            "device=cuda needs a GPU, and none can be used. `huiying doctor` says why. "
            "To use the CPU, set device=auto."
        ) from None


class Trained:
    """A network with its vocabulary, and a memory of its latest results."""

    cpu_batch = 128
    memory = 30_000  # inputs whose results it keeps

    def __init__(self, folder: Path, device: Device | None = None) -> None:
        self.folder = folder
        self.network = load_network(folder, answering_device(device))
        self.batch = self.cpu_batch if self.network.device.type == "cpu" else GPU_BATCH
        self.int8 = suits_int8(self.network)
        if self.int8:
            to_int8(self.network)
        self.remembered: LRUCache = LRUCache(self.memory)
        self.lock = Lock()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.load(self.folder)

    def in_batches(self, compute: Callable[..., Any], *sides: Sequence[Sequence[int]]) -> list[Any]:
        """One result for each row of the sides, computed in batches of similar length."""
        packed = [Sequences.of(side) for side in sides]
        results: list[Any] = [None] * len(packed[0])
        for rows in packed[0].by_length(self.batch):
            batch = (torch.from_numpy(side.padded(rows)) for side in packed)
            for row, result in zip(rows, compute(*batch), strict=True):
                results[row] = result
        return results

    def remembering(self, keys: Sequence[Key], compute: Callable[[list[Key]], Any]) -> list[Any]:
        """Each key's result, computing only those not seen lately. Stored texts recur often."""
        with self.lock:
            results = {key: self.remembered.get(key) for key in keys}
        new = [key for key, result in results.items() if result is None]
        computed = dict(zip(new, compute(new), strict=True))
        with self.lock:
            self.remembered.update(computed)
        results |= computed
        return [results[key] for key in keys]


class Encoder(Trained):
    def encode(self, keys: Sequence[Key], bulk: bool) -> np.ndarray:
        """Each key's vector. Only bulk work may use bf16, whose rounding depends on the batch."""

        def compute(tokens: torch.Tensor) -> list[np.ndarray]:
            precision = mixed_precision(self.network.device, bulk and not self.int8)
            with precision, torch.inference_mode():
                return [row.copy() for row in self.vectors(tokens).cpu().numpy()]

        encode_new = partial(self.in_batches, compute)
        return np.array(encode_new(keys) if bulk else self.remembering(keys, encode_new), "f4")

    def vectors(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.network(tokens)


class Retriever(Encoder):
    def contexts(self, texts: Sequence[Words], bulk: bool = False) -> np.ndarray:
        return self.encode([(*retriever_ids(self.vocabulary, words),) for words in texts], bulk)


class Ranker(Encoder):
    """The dual encoder. Its key for a text is the role, then the tokens."""

    cpu_batch = 24  # more would not stay in the cache
    memory = 8000  # a text's token vectors take some 8 kB

    def contexts(
        self, texts: Sequence[Words], bulk: bool = False, histories: Sequence[Sequence[str]] = ()
    ) -> np.ndarray:
        earlier = histories or [()] * len(texts)
        return self.encode([*map(partial(self.key, CONTEXT), texts, earlier)], bulk)

    def replies(self, texts: Sequence[Words], bulk: bool = False) -> np.ndarray:
        return self.encode([self.key(REPLY, words) for words in texts], bulk)

    @property
    def reads_history(self) -> bool:
        """Whether it was trained on conversations."""
        return self.network.reads_history

    def key(self, role: int, words: Words, history: Sequence[str] = ()) -> Key:
        return role, *ranker_ids(self.vocabulary, words, history if self.reads_history else ())

    def encode(self, keys: Sequence[Key], bulk: bool) -> np.ndarray:
        if bulk:
            return super().encode(keys, bulk)
        return np.array([pooled(vectors).numpy() for vectors in self.token_vectors(keys)], "f4")

    def token_vectors(self, keys: Sequence[Key]) -> list[torch.Tensor]:
        """For each key [tokens, dimensions], in half precision so that many can be remembered."""

        @torch.inference_mode()
        def compute(tokens: torch.Tensor) -> list[torch.Tensor]:
            padded = self.network.token_vectors(tokens[:, 1:], tokens[:, 0]).cpu()
            lengths = (tokens[:, 1:] != PAD).sum(1).tolist()
            return [row[:length].half() for row, length in zip(padded, lengths, strict=True)]

        return self.remembering(keys, partial(self.in_batches, compute))

    def vectors(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.network(tokens[:, 1:], tokens[:, 0])


class Generator(Trained):
    cpu_batch = 64

    def generate(self, texts: Sequence[Words], width: int) -> list[list[str]]:
        """The beam's replies to each text, best first."""
        return [[*map(self.text, beam)] for beam in self.beams(texts, width)]

    def best_ids(self, texts: Sequence[Words], width: int) -> np.ndarray:
        """The best reply to each text: [texts, MAX_REPLY], padded."""
        best = (beam[0] if beam else [] for beam in self.beams(texts, width))
        return np.array([ids + [PAD] * (MAX_REPLY - len(ids)) for ids in best], np.int32)

    def text(self, ids: Iterable[int]) -> str:
        return self.vocabulary.decode(at for at in ids if at != PAD).strip()

    def beams(self, texts: Sequence[Words], width: int) -> list[list[list[int]]]:
        def search(contexts: torch.Tensor) -> list[list[list[int]]]:
            beams = beam_search(self.network, contexts, width, MAX_REPLY)
            return [[found.tokens for found in beam] for beam in beams]

        keys = [(width, *context_ids(self.vocabulary, words)) for words in texts]
        return self.remembering(keys, lambda new: self.in_batches(search, [k[1:] for k in new]))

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
