"""Training the `paper` Transformer, against a stock loop, the Transformers Trainer and eole."""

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

from huiying.models.sequences import Pairs
from huiying.pipeline.trainer import ALLOCATOR

from .jobs import BATCH, Pair, packed, pair_at, shape_for, subset, token_ids, train, write_job

PEERS = {
    "stock": "A stock `nn.Transformer` fp32 loop, random batches",
    "transformers": "The Transformers `Trainer`, bf16, given batches of like length",
    "eole": "eole, bf16",
}
VALID = 512  # pairs


@cache
def gpu_name() -> str:
    ask = "from torch import cuda; print(cuda.get_device_name() if cuda.is_available() else '')"
    return run(sys.executable, "-c", ask).stdout.strip()


def even_batches(pairs: Pairs, rows: np.ndarray, count: int) -> list[list[Pair]]:
    """Batches that need no padding, from the corpus's cheapest lengths to its dearest.

    A few batches' worth of random pairs would make the peers pad far more than a real run does.
    Where too few pairs have just the lengths wanted, the next longer ones are cut to them.
    """
    lengths = np.stack([pairs.contexts.lengths, pairs.responses.lengths], axis=1)
    cost = lengths[rows] @ [1, 2]  # about how the weights are shared out
    places = ((np.arange(count) + 0.5) / count * len(rows)).astype(int)
    batches = []
    for wanted in lengths[rows[cost.argsort(kind="stable")[places]]]:
        spare = lengths[rows] - wanted
        batch, used = {}, []
        for at in np.where(spare < 0, -1000 * spare, spare).sum(1).argsort(kind="stable"):
            context, response = pair_at(pairs, rows[at])
            context = context[: wanted[0]]
            if context.tobytes() not in batch:  # eole would drop a context's repeats
                batch[context.tobytes()] = (
                    context,
                    np.r_[response[:-1][: wanted[1] - 1], response[-1]],
                )
                used.append(at)
            if len(batch) == BATCH:
                break
        batches.append([*batch.values()])
        rows = np.delete(rows, used)
    return batches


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
        self.samples = [self.sample(number) for number in range(self.options.rounds)]
        self.valid, self.no_pairs = subset(self.pairs, held_out), packed([])
        # At a rate of 0 the weights stay as they were drawn, and everyone starts from those.
        self.start = None
        job = self.job("start", self.samples[0][:2], self.no_pairs, learning_rate=0)
        train(job, self.environment)
        self.start = job / "model.safetensors"

    def sample(self, number: int) -> list[Pair]:
        """A round's pairs: the batches of the warm-up, and then the timed ones."""
        rng = np.random.default_rng(number)
        parts = np.split(rng.permutation(self.rows), [len(self.rows) // 4])
        warm, timed = map(partial(even_batches, self.pairs), parts, (self.warm, self.steps))
        return [*chain(*warm, *(timed[at] for at in rng.permutation(self.steps)))]

    def job(self, name: str, pairs: list[Pair], valid: Pairs, **budget: Any) -> Path:
        shutil.rmtree(self.scratch / name, ignore_errors=True)
        return write_job(
            self.scratch / name, self.shape, packed(pairs), valid, self.start, **budget
        )

    def ours(self, number: int) -> dict[str, float]:
        """A job reports only its whole time, so a job of just the warm-up is subtracted."""
        pairs, job = self.samples[number], partial(self.job, "ours", seed=number)
        warm = train(job(pairs[: self.warm * BATCH], self.no_pairs), self.environment)
        whole = train(job(pairs, self.valid), self.environment)
        return {
            "pairs": (whole["step"] - warm["step"]) * BATCH,
            "seconds": whole["seconds"] - warm["seconds"],
            "valid_loss": whole["curve"][-1]["valid_loss"],
        }

    def peer(self, name: str, number: int) -> dict[str, float]:
        if name == "stock":
            python, warm = sys.executable, self.stock_steps
            rows = np.random.default_rng(number).choice(self.rows, 2 * warm * BATCH, replace=False)
            job = self.job(
                name, [pair_at(self.pairs, row) for row in rows], self.no_pairs, seed=number
            )
        else:
            python, warm = python_of(name, self.options.peers), self.warm
            job = self.job(name, self.samples[number], self.valid, seed=number)
        command = python, HERE / "peers" / f"train_{name}.py", job, "--warm", warm
        flags = ["--compile"] if self.options.compile else []
        return reported(*command, *flags, environment=ALLOCATOR | self.environment)


def tokens_a_pair(pairs: Pairs) -> str:
    return f"{pairs.contexts.lengths.mean():.1f} + {pairs.responses.lengths.mean():.1f}"


def measure(contest: Contest, device: str) -> Row:
    contenders = {"ours": contest.ours} | {name: partial(contest.peer, name) for name in PEERS}
    raw = interleaved(contenders, contest.options.rounds)
    rates = {name: [r["pairs"] / r["seconds"] for r in results] for name, results in raw.items()}
    losses = [
        f"{name} {' / '.join(format(result['valid_loss'], '.3f') for result in results)}"
        for name, results in raw.items()
        if name != "stock"
    ]
    work, seen = f"Training, `paper` size, {device}", (contest.warm + contest.steps) * BATCH
    timed = [pair for pairs in contest.samples for pair in pairs[contest.warm * BATCH :]]
    return Row(
        [Line(work, PEERS[name], "pairs/s", rates["ours"], rates[name]) for name in PEERS],
        [
            f"validation loss per token after {seen:,} pairs, by round: {'; '.join(losses)}.",
            f"{contest.steps} timed steps a round (stock: {contest.stock_steps}), with "
            f"{tokens_a_pair(packed(timed))} tokens a pair; the corpus of "
            f"{len(contest.pairs):,} pairs has {tokens_a_pair(contest.pairs)}.",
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
