"""Training the `paper` Transformer, against a stock loop, the Transformers Trainer and eole."""

import hashlib
import shutil
import sys
from argparse import Namespace
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from environments import python_of
from harness import CPU_ONLY, HERE, Line, NotMeasured, Row, given, interleaved, reported, run
from token_ids import write_token_ids

from huiying.models.sequences import Pairs
from huiying.pipeline.training.launch import ALLOCATOR

from .batching import even_batches, grouped_batches, random_batches
from .jobs import BATCH, draw_weights, packed, shape_for, subset, write_job

PEERS = {
    "stock": "A stock `nn.Transformer` fp32 loop, random batches",
    "transformers": "The Transformers `Trainer`, bf16, grouped by length",
    "eole": "eole, bf16",
}
BATCHING = {
    "ours": random_batches,
    "stock": random_batches,
    "transformers": grouped_batches,
    "eole": even_batches,
}
VALID = 512  # pairs


@cache
def gpu_name() -> str:
    ask = "from torch import cuda; print(cuda.get_device_name() if cuda.is_available() else '')"
    return run(sys.executable, "-c", ask).stdout.strip()


def token_ids(options: Namespace, scratch: Path) -> Pairs:
    """The corpus's token ids. They are kept beside the peers."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in options.corpus)).hexdigest()
    kept = options.peers / f"ids-{digest[:12]}.safetensors"
    if not kept.exists():
        write_token_ids(scratch / kept.name, options.corpus)
        (scratch / kept.name).rename(kept)
    return Pairs.load(kept)


@dataclass
class Contest:
    options: Namespace
    scratch: Path
    environment: dict[str, str]
    warm: int  # steps that are left out of the time
    steps: int
    stock_steps: int  # as many again come first, untimed

    def __post_init__(self) -> None:
        self.pairs = token_ids(self.options, self.scratch)
        self.shape = shape_for(self.pairs, self.options.smoke)
        if len(self.pairs) < VALID + 2 * (self.warm + self.steps) * BATCH:
            raise NotMeasured("the corpus is too small for so many steps")
        order = np.random.default_rng(0).permutation(len(self.pairs))
        held_out, self.rows = np.split(order, [VALID])
        self.valid = subset(self.pairs, held_out)
        job = write_job(self.scratch / "start", self.shape, self.valid, self.valid, None)
        self.start = draw_weights(job)

    def sample(self, name: str, number: int, warm: int, steps: int) -> Pairs:
        """A round's pairs: the batches of the warm-up, and then the timed ones."""
        rng = np.random.default_rng(number)
        parts = np.split(rng.permutation(self.rows), [len(self.rows) // 4])
        first, timed = (BATCHING[name](self.pairs, rows, steps) for rows in parts)
        # The dearest come first, so that no timed step pays for growing the heap.
        return packed([*chain(*first[-warm:], *(timed[at] for at in rng.permutation(steps)))])

    def result(self, name: str, number: int) -> dict[str, Any]:
        warm, steps = (self.stock_steps,) * 2 if name == "stock" else (self.warm, self.steps)
        pairs, job = self.sample(name, number, warm, steps), self.scratch / name
        shutil.rmtree(job, ignore_errors=True)
        write_job(job, self.shape, pairs, self.valid, self.start, seed=number)
        own = name in ("ours", "stock")
        python = sys.executable if own else python_of(name, self.options.peers)
        script = HERE / ("ours_train.py" if name == "ours" else f"peers/train_{name}.py")
        flags = ["--warm", warm, *["--compile"] * (self.options.compile and name != "ours")]
        result = reported(python, script, job, *flags, environment=ALLOCATOR | self.environment)
        return result | {"tokens": tokens_a_pair(pairs)}


def tokens_a_pair(pairs: Pairs) -> str:
    return f"{pairs.contexts.lengths.mean():.1f} + {pairs.responses.lengths.mean():.1f}"


def measure(contest: Contest, device: str) -> Row:
    contenders = {name: partial(contest.result, name) for name in BATCHING}
    raw = interleaved(contenders, contest.options.rounds)
    rates = {name: [r["pairs"] / r["seconds"] for r in results] for name, results in raw.items()}
    losses = [
        f"{name} {' / '.join(format(result['valid_loss'], '.3f') for result in results)}"
        for name, results in raw.items()
        if name != "stock"
    ]
    work, seen = f"Training, `paper` size, {device}", (contest.warm + contest.steps) * BATCH
    tokens = "; ".join(f"{name} {results[0]['tokens']}" for name, results in raw.items())
    return Row(
        [Line(work, PEERS[name], "pairs/s", rates["ours"], rates[name]) for name in PEERS],
        [
            f"validation loss per token after {seen:,} pairs, by round: {'; '.join(losses)}.",
            f"{contest.steps} timed steps a round (stock: {contest.stock_steps}). The corpus "
            f"of {len(contest.pairs):,} pairs has {tokens_a_pair(contest.pairs)} tokens a pair, "
            f"and the first round had: {tokens}.",
        ],
        raw,
    )


def on_cpu(options: Namespace, scratch: Path) -> Row:
    given(options, "corpus")
    steps = options.steps or (3 if options.smoke else 14)
    return measure(Contest(options, scratch, CPU_ONLY, 2, steps, 1), "CPU")


def on_gpu(options: Namespace, scratch: Path) -> Row:
    if not gpu_name():
        raise NotMeasured("no GPU")
    given(options, "corpus")
    steps = options.steps or (30 if options.smoke else 600)
    return measure(Contest(options, scratch, {}, steps // 3 + 1, steps, steps // 6 + 1), gpu_name())
