"""Write a job folder and have it trained. Every network's stage ends here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pyarrow as pa
from safetensors.numpy import save_file

from ...chat.tokens import Tokeniser
from ...models.budget import Budget
from ...models.sequences import Pairs, Sequences
from ...settings.networks import TrainingSettings
from ...storage.cache import Output
from ...storage.files import write_json
from ...storage.pairs import row_groups
from ...text.vocabulary import Vocabulary
from ..runtime.recipe import Recipe
from ..runtime.run import Result, Run
from .hosts import TRAINER
from .launch import describe_loss, run_job

PARTS = {"train": "train.parquet", "valid": "stopping.parquet"}
INPUTS = ["train.safetensors", "valid.safetensors", "initial.safetensors"]


Columns = Callable[[pa.Table], Sequence[list[Any]]]  # a tokeniser's arguments, from some pairs


def context_words(pairs: pa.Table) -> Sequence[list[Any]]:
    return [pairs["context_words"].to_pylist()]


def response_words(pairs: pa.Table) -> Sequence[list[Any]]:
    return [pairs["response_words"].to_pylist()]


@dataclass(frozen=True)
class Job:
    shape: dict[str, Any]  # the network's class under "kind", and its arguments
    vocabulary: Vocabulary
    initial: dict[str, np.ndarray]
    tokenisers: tuple[Tokeniser, Tokeniser]  # of contexts, and of responses
    columns: tuple[Columns, Columns] = (context_words, response_words)


def network_recipe(run: Run, stage: str, split: Result, inputs: Any, module: str) -> Recipe:
    """A network's cache key. `module` makes its job, from the split, its settings and `inputs`."""
    digests = [split.output.digests[name] for name in PARTS.values()]
    settings = getattr(run.settings, stage).model_dump(exclude={"base"})
    return Recipe(stage, [digests, inputs], settings, [module, TRAINER], resumable=True)


def train_network(run: Run, recipe: Recipe, split: Result, make_job: Callable[[], Job]) -> Result:
    """The trained network, from the cache or else from a new job."""

    def work(folder: Path) -> None:
        write_job(make_job(), getattr(run.settings, recipe.stage), split.output, folder)
        run_job(recipe.stage, folder, run)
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
            encode_file(path, columns, tokeniser, job.vocabulary, folder)
            for columns, tokeniser in zip(job.columns, job.tokenisers, strict=True)
        )
        Pairs(*sides).save(folder / f"{part}.safetensors")


def encode_file(
    path: Path, columns: Columns, tokeniser: Tokeniser, vocabulary: Vocabulary, scratch: Path
) -> Sequences:
    """One side's token ids. They lie in a nameless file in `scratch` while they are used."""
    lengths = [np.zeros(1, np.int32)]
    with TemporaryFile(dir=scratch) as file:
        for group in row_groups(path):
            part = Sequences.of(map(partial(tokeniser, vocabulary), *columns(group)))
            file.write(part.ids.data)
            lengths.append(part.lengths.astype(np.int32))
        file.flush()
        ids = np.memmap(file, np.int32, "r") if file.tell() else np.empty(0, np.int32)
    return Sequences(ids, np.cumsum(np.concatenate(lengths), dtype=np.int64))
