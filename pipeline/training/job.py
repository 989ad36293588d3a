"""Write a job folder and have it trained. Every network's stage ends here."""

from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from ...models.budget import Budget
from ...models.sequences import Pairs
from ...settings.networks import TrainingSettings
from ...storage.cache import Output
from ...storage.files import write_json
from ...text.vocabulary import Vocabulary
from ..corpus.words import WORDS
from ..runtime.recipe import Recipe
from ..runtime.run import Result, Run
from .hosts import TRAINER
from .launch import describe_loss, run_job
from .token_ids import Reading, encode_file

PARTS = {"train": "train.parquet", "valid": "stopping.parquet"}
INPUTS = ["train.safetensors", "valid.safetensors", "initial.safetensors"]


@dataclass(frozen=True)
class Job:
    shape: dict[str, Any]  # the network's class under "kind", and its arguments
    vocabulary: Vocabulary
    initial: dict[str, np.ndarray]
    readings: tuple[Reading, Reading]  # of contexts, and of responses


def train_network(
    run: Run,
    stage: str,
    split: Result,
    make_job: partial[Job],
    inputs: Any,
) -> Result:
    """`inputs` are what `make_job` depends on, beside the split and the settings."""
    settings: TrainingSettings = getattr(run.settings, stage)
    digests = [split.output.digests[name] for name in PARTS.values()]
    recipe = Recipe(
        stage,
        inputs=[digests, inputs],
        settings=settings.model_dump(exclude={"base"}),
        modules=[make_job.func.__module__, TRAINER],
        resumable=True,
    )

    def work(folder: Path) -> None:
        write_job(make_job(), settings, split.output, folder)
        run_job(stage, folder, run)
        for name in INPUTS:
            (folder / name).unlink()

    output = run.cached(recipe, work)
    history = output.json("history.json")
    best = next(row for row in history["curve"] if row["step"] == history["best_step"])
    summary = f"{history['step']:,} steps on the {history['device']}; {describe_loss(best)}"
    return Result.of(output, summary=summary, tables={"learning curve": history["curve"]})


def write_job(job: Job, settings: TrainingSettings, split: Output, folder: Path) -> None:
    write_json(folder / "network.json", job.shape | {"vocabulary": len(job.vocabulary)})
    budget = {field.name for field in fields(Budget)}
    write_json(folder / "training.json", settings.model_dump(include=budget))
    job.vocabulary.save(folder)
    save_file(job.initial, folder / "initial.safetensors")
    for part, name in PARTS.items():
        path = split.file(name).checked()
        sides = (
            encode_file(path, column, reading, job.vocabulary, folder)
            for column, reading in zip(WORDS, job.readings, strict=True)
        )
        Pairs(*sides).save(folder / f"{part}.safetensors")
