"""What a training job is allowed, and how it fails. Importing this loads no torch."""

from dataclasses import dataclass


class JobError(Exception):
    """A job cannot be trained. The message gives the cause and the remedy."""


@dataclass(frozen=True)
class Budget:
    """A job's `training.json`. It counts steps, never seconds, so that results repeat."""

    steps: int
    epochs: int
    batch_size: int
    learning_rate: float
    warmup_steps: int
    schedule: str
    weight_decay: float
    validate_every: int
    patience: int
    seed: int
    optimizer: str = "adamw"
