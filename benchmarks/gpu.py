"""Check each network on a GPU, and time an epoch of the `paper` Transformer there.

It runs from a checkout with nothing installed but torch, numpy and safetensors. The Transformers
`Trainer` is timed too if transformers and accelerate are there.
"""

import argparse
import io
import sys
import tempfile
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import checkout  # noqa: F401
import numpy as np
import torch
from harness import HERE, reported
from rows.batching import grouped_batches, random_batches
from rows.jobs import BATCH, draw_weights, packed, shape_for, subset, write_job

from huiying.models.beam import beam_search
from huiying.models.device import NoGpuError, best_device
from huiying.models.network import Generator, Network
from huiying.models.sequences import END, Pairs, Sequences
from huiying.models.store import load_network
from huiying.models.train import Trainer

ATTENTION = {"width": 64, "heads": 2, "feed_forward": 128}
SMALL = {
    "Transformer": ATTENTION | {"tie_output": True},
    "Seq2Seq": {"width": 64, "tie_output": False},
    "Siamese": {"hidden": 32},
    "Ranker": ATTENTION | {"positions": 256},
}
TOLERANCE = 0.01  # cuDNN's LSTMs multiply in TF32, which has ten bits
PEERS = {
    "stock": ("A stock `nn.Transformer` fp32 loop", random_batches, []),
    "transformers": ("The Transformers `Trainer`", grouped_batches, ["transformers", "accelerate"]),
}
# Dense bf16 TFLOP/s, as NVIDIA gives them. The first that is part of the card's name counts.
PEAKS = {"H100 PCIe": 756, "H100 NVL": 835, "H200 NVL": 835, "H100": 989, "H200": 989, "A100": 312}


def trained(job: Path, device: str) -> Trainer:
    trainer = Trainer(job, device)
    with redirect_stdout(io.StringIO()):
        trainer.run()
    return trainer


def copying_pairs(count: int, seed: int) -> Pairs:
    """Pairs that any network learns in seconds: the reply is the context's first two tokens."""
    rng = np.random.default_rng(seed)
    contexts = [rng.integers(4, 32, rng.integers(1, 7)).tolist() for _ in range(count)]
    return Pairs(Sequences.of(contexts), Sequences.of([*ids[:2], END] for ids in contexts))


def gradient(network: Network, sides: list[torch.Tensor]) -> torch.Tensor:
    torch.manual_seed(0)  # the retriever drops words
    network.train().requires_grad_().loss(*sides).backward()
    return torch.cat([weight.grad.flatten().cpu() for weight in network.parameters()])


def check(kind: str, optimizer: str, device: str, scratch: Path) -> bool:
    """Train a small network briefly, compare it with its copy on the CPU, and print the row."""
    shape = SMALL[kind] | {"kind": kind, "vocabulary": 32, "dimensions": 32, "layers": 2}
    train, valid = copying_pairs(2048, 0), copying_pairs(64, 1)
    budget = {"steps": 60, "epochs": 9, "batch_size": 32, "learning_rate": 3e-3}
    job = scratch / f"{kind}-{optimizer}"
    write_job(job, shape | {"dropout": 0}, train, valid, None, optimizer=optimizer, **budget)
    before = Trainer(job, device).validation_loss()
    after = trained(job, device).history.curve[-1]["valid_loss"]

    copies = [load_network(job, where) for where in ("cpu", device)]
    sides = [torch.from_numpy(side.padded(np.arange(64))) for side in vars(valid).values()]
    same = None
    if isinstance(copies[0], Generator):
        beams = zip(*(beam_search(network, sides[0], 5, 8) for network in copies), strict=True)
        same = np.mean([one[0].tokens == other[0].tokens for one, other in beams])
    expected, found = (gradient(network, sides) for network in copies)
    error = ((found - expected).norm() / expected.norm()).item()
    passed = after < 0.9 * before and error < TOLERANCE and (same is None or same > 0.9)
    print(
        f"| {kind}, {optimizer} | {before:.2f} to {after:.2f} | {error:.1e} | "
        f"{'' if same is None else format(same, '.0%')} | {'passed' if passed else 'FAILED'} |"
    )
    return passed


def operations(shape: dict[str, Any], pairs: Pairs) -> int:
    """Six for each weight that a real token is multiplied by. Attention's scores are left out."""
    width, layers = shape["width"], shape["layers"]
    # Cross-attention adds as much to either side: keys and values, or queries and outputs.
    weights = layers * (6 * width + 2 * shape["feed_forward"]) * width + shape["dimensions"] * width
    contexts, responses = len(pairs.contexts.ids), len(pairs.responses.ids)
    return 6 * (weights * (contexts + responses) + width * shape["vocabulary"] * responses)


def time_epoch(options: argparse.Namespace, card: str, scratch: Path) -> None:
    """Ours runs the whole epoch. A peer's time is scaled up from batches that stand for it."""
    count, steps = (8 * BATCH, 4) if options.smoke else (400_000, 400)
    pairs = Pairs.load(options.ids)
    pairs = subset(pairs, np.resize(np.random.default_rng(0).permutation(len(pairs)), count))
    shape = shape_for(pairs, options.smoke)
    start = draw_weights(write_job(scratch / "ours", shape, pairs, packed([]), None))
    seconds = trained(start.parent, options.device).history.seconds
    torch.cuda.empty_cache()
    print(f"\n| An epoch of {count:,} pairs | Seconds | Times ours |\n|---|---|---|")
    print(f"| Ours | {seconds:.1f} | |", flush=True)
    for name, (label, batching, needs) in PEERS.items():
        if missing := [package for package in needs if not find_spec(package)]:
            print(f"| {label} | not measured: install {' and '.join(missing)} | |")
            continue
        batches = batching(pairs, np.arange(count), steps)
        warm = batches[::-4]  # not timed. The dearest come first, and grow the memory pool
        sample = packed([pair for batch in warm + batches for pair in batch])
        job = write_job(scratch / name, shape, sample, subset(pairs, np.arange(8)), start)
        command = sys.executable, HERE / f"peers/train_{name}.py", job, "--warm", len(warm)
        hidden = {"CUDA_VISIBLE_DEVICES": ""} if options.device == "cpu" else {}
        result = reported(*command, environment=hidden)
        theirs = result["seconds"] * count / result["pairs"]
        print(f"| {label} | {theirs:.1f} | {theirs / seconds:.2f} |", flush=True)
    speed = operations(shape, pairs) / seconds / 1e12
    peak = next((peak for name, peak in PEAKS.items() if name in card), None)
    share = f", {speed / peak:.1%} of the card's {peak}" if peak else ""
    print(f"\nOurs does {speed:.3g} TFLOP/s on real tokens{share}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", type=Path, help="token ids, from token_ids.py")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--smoke", action="store_true", help="a tiny epoch, to try the script")
    options = parser.parse_args()
    if not options.ids.is_file():
        parser.error(f"there is no {options.ids}. Write it with benchmarks/token_ids.py")
    try:
        device = best_device(options.device)
    except NoGpuError:
        parser.error("there is no usable GPU. To try the script, add --device cpu --smoke")
    card = torch.cuda.get_device_name() if device.type == "cuda" else "The CPU"
    print(f"{card}, torch {torch.__version__}\n")
    print(
        "| Network | Validation loss | Gradient's error | Same replies | |",
        "|---" * 5 + "|",
        sep="\n",
    )
    with tempfile.TemporaryDirectory() as scratch:
        checks = [*((kind, "adamw") for kind in SMALL), ("Transformer", "muon")]
        passed = [check(*each, options.device, Path(scratch)) for each in checks]
        time_epoch(options, card, Path(scratch))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
