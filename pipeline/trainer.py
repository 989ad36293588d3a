"""Run the training loop as a subprocess, and follow its progress."""

import json
import os
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from typing import Any

from ..storage.errors import TransientError, UserError
from .run import Progress

# glibc otherwise hands each large tensor back to the system, and every step faults its pages in.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**31)}


def run_job(stage: str, folder: Path, progress: Progress) -> None:
    command = [sys.executable, "-P", "-m", "huiying.models.train", str(folder)]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, env=ALLOCATOR | dict(os.environ)
        ) as process:
            for report in map(json.loads, process.stdout or ()):
                progress(report["step"] / report["steps"], describe_progress(report))
        if process.returncode:
            errors.seek(0)
            lines = errors.read().strip().splitlines()
            if process.returncode > 0 and lines:
                raise UserError(f"Training the {stage} failed: {lines[-1]}.")
            raise TransientError(
                f"Training the {stage} was killed (status {process.returncode}), perhaps for want "
                "of memory. The next run goes on from its checkpoint."
            )


def describe_progress(report: dict[str, Any]) -> str:
    parts = [f"step {report['step']:,} of {report['steps']:,}"]
    if report["step"]:
        parts.append(f"at most {timedelta(seconds=report['seconds_left'])} left")
    if "train_loss" in report:
        parts.append(describe_loss(report))
    return ", ".join(parts)


def describe_loss(row: dict[str, float]) -> str:
    if "valid_loss" in row:
        return f"validation loss {row['valid_loss']:.3f}"
    return f"training loss {row['train_loss']:.3f}"
