"""A job folder, as the training peers see it. They cannot import Huiying."""

import argparse
import json
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

PAD, UNKNOWN, START, END = range(4)
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# As in ours: bf16 only where it is not emulated, and no cuDNN plan for each shape of attention.
BF16 = DEVICE.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
torch.backends.cuda.enable_cudnn_sdp(False)

Pair = tuple[Tensor, Tensor]


class Job:
    def __init__(self) -> None:
        parser = argparse.ArgumentParser()
        parser.add_argument("folder", type=Path)
        parser.add_argument("--warm", type=int, required=True, help="steps that are not timed")
        parser.add_argument("--compile", action="store_true")
        options = parser.parse_args()
        self.folder, self.warm, self.compile = options.folder, options.warm, options.compile
        self.shape, self.budget = (
            SimpleNamespace(**json.loads((self.folder / name).read_bytes()))
            for name in ("network.json", "training.json")
        )
        self.train, self.valid = self.pairs("train"), self.pairs("valid")
        per_epoch = len(self.train) // self.budget.batch_size
        self.steps, self.done = min(self.budget.steps, self.budget.epochs * per_epoch), 0
        self.marks: list[float] = []
        torch.manual_seed(self.budget.seed)

    def pairs(self, part: str) -> list[Pair]:
        arrays = load_file(self.folder / f"{part}.safetensors")
        sides = (
            arrays[f"{side}.ids"].long().split(np.diff(arrays[f"{side}.offsets"]).tolist())
            for side in ("contexts", "responses")
        )
        return list(zip(*sides, strict=True))

    def starting_weights(self) -> dict[str, Tensor]:
        """Ours, with keys and values apart."""
        weights = load_file(self.folder / "initial.safetensors")
        for name in [name for name in weights if "key_value" in name]:
            for half, tensor in zip(("key", "value"), weights.pop(name).chunk(2), strict=True):
                weights[name.replace("key_value", half)] = tensor
        return weights

    def start_from_ours(self, network: nn.Module, names: Mapping[str, str]) -> None:
        """`names` maps each of our linear layers to the peer's, with {} for a layer's number."""
        weights = self.starting_weights()
        for ours, theirs in names.items():
            for at in range(self.shape.layers):
                layer = network.get_submodule(theirs.format(at))
                own = layer.state_dict()
                layer.load_state_dict({part: weights[f"{ours.format(at)}.{part}"] for part in own})

    def embedding(self, scale: float = 1) -> nn.Module:
        """Word vectors projected to the model's width, with our starting weights."""
        weights, shape = self.starting_weights(), self.shape
        table = nn.Embedding.from_pretrained(weights["embedding.weight"], freeze=False)
        table.register_forward_hook(lambda _, __, out: out * (shape.dimensions**0.5 * scale))
        widen = nn.Linear(shape.dimensions, shape.width, bias=False)
        widen.load_state_dict({"weight": weights["widen.weight"]})
        return nn.Sequential(table, widen)

    def tied_output(self, table: nn.Module) -> nn.Module:
        """Our output layer: a projection, and then the embedding's own table."""
        weights, shape = self.starting_weights(), self.shape
        narrow, words = nn.Linear(shape.width, shape.dimensions), nn.Linear(1, 1)
        narrow.load_state_dict({part: weights[f"output.{part}"] for part in ("weight", "bias")})
        words.weight, words.bias = table.weight, nn.Parameter(weights["output_bias"])
        return nn.Sequential(narrow, words).to(table.weight)

    def step_ended(self) -> None:
        self.done += 1
        if self.done in (self.warm, self.steps):
            if DEVICE.type == "cuda":
                torch.cuda.synchronize()
            self.marks.append(time.perf_counter())

    @torch.no_grad()
    def validation_loss(self, logits: Callable[[Tensor, Tensor], Tensor]) -> float:
        """Per token, the end token included. `logits` takes the contexts and the responses."""
        pairs, total = sorted(self.valid, key=lambda pair: len(pair[0]) + 2 * len(pair[1])), 0.0
        for at in range(0, len(pairs), 32):
            contexts, responses = (side.to(DEVICE) for side in padded(pairs[at : at + 32]))
            with torch.autocast(DEVICE.type, torch.bfloat16, enabled=BF16):
                scores = logits(contexts, responses).flatten(0, 1).float()
            total += F.cross_entropy(scores, responses.flatten(), ignore_index=PAD, reduction="sum")
        return float(total) / sum(len(response) for _, response in pairs)

    def report(self, network: nn.Module, **more: float) -> None:
        start, end = self.marks
        pairs = (self.steps - self.warm) * self.budget.batch_size
        size = sum(weight.numel() for weight in network.parameters() if weight.requires_grad)
        print(json.dumps({"pairs": pairs, "seconds": end - start, "weights": size} | more))


def padded(pairs: Sequence[Pair]) -> list[Tensor]:
    sides = zip(*pairs, strict=True)
    return [nn.utils.rnn.pad_sequence(list(side), True, PAD) for side in sides]


def shifted(responses: Tensor) -> Tensor:
    return F.pad(responses[:, :-1], (1, 0), value=START)


def sinusoids(length: int, width: int) -> Tensor:
    angles = torch.arange(length)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
