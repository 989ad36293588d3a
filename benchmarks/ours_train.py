"""Huiying's trainer on a job's pairs in their stored order, timed as the peers are."""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from huiying.models.sequences import chunks
from huiying.models.train import Trainer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", type=Path)
    parser.add_argument("--warm", type=int, required=True, help="steps that are not timed")
    options = parser.parse_args()
    trainer = Trainer(options.job)
    batches = chunks(np.arange(len(trainer.train)), trainer.budget.batch_size)
    marks = []
    for part in (batches[: options.warm], batches[options.warm :]):
        for rows in part:
            trainer.step(rows)
        trainer.recent_loss.item()  # waits for a GPU
        marks.append(time.perf_counter())
    timed = {"pairs": sum(map(len, batches[options.warm :])), "seconds": marks[1] - marks[0]}
    print(json.dumps(timed | {"valid_loss": trainer.validation_loss()}))


if __name__ == "__main__":
    main()
