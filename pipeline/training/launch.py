"""Run the training loop in other processes, and follow its progress."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, nullcontext, suppress
from datetime import timedelta
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from ...storage.errors import TransientError, UserError
from ..runtime.cores import thread_variables
from ..runtime.run import Run
from .hosts import training_commands

# glibc otherwise hands each large tensor back to the system, and every step faults its pages in.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**31)}
NOT_STARTED = (126, 127, 255)  # the exit statuses of a shell and of ssh
PYTHON_ERROR = re.compile(r"^(?:\[rank\d+\]: )?([\w.]+Error: .+)", re.MULTILINE)
# Under torchrun, a killed process shows only in its report, or in the others' lost connection.
LOST_PROCESS = re.compile(r"Signal 9|Connection (closed|reset)|Dist\w+Error")


def run_job(stage: str, folder: Path, run: Run) -> None:
    commands = training_commands(folder, run.settings.cluster, run.settings.device)
    with ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        started = False
        for report in reports(commands, run.environment, log, stack):
            if "step" in report:
                started = True
                run.progress(report["step"] / report["steps"], describe_progress(report))
            elif "error" in report:
                raise UserError(f"Training the {stage} failed: {report['error']}.")
            elif report.get("status"):
                log.seek(0)
                raise failure(stage, report["status"], log.read().strip(), started)


def reports(
    commands: list[list[str]], variables: Mapping[str, str], log: IO[str], stack: ExitStack
) -> Iterator[dict[str, Any]]:
    """What the commands print, and each one's exit status. Leaving the stack stops them."""
    queue: SimpleQueue[dict[str, Any]] = SimpleQueue()

    def follow(process: subprocess.Popen[bytes]) -> None:
        for line in process.stdout or ():
            with suppress(ValueError, TypeError):  # a login script may print too
                queue.put(dict(json.loads(line)))
        queue.put({"status": process.wait()})

    environment = {**ALLOCATOR, **thread_variables(), **os.environ, **variables}
    for command in commands:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=environment
            )
        except FileNotFoundError:
            raise UserError(f"cluster.hosts needs `{command[0]}`. Install it.") from None
        stack.callback(process.wait)
        stack.callback(process.terminate)
        stack.enter_context(process.stdin or nullcontext())
        Thread(target=follow, args=[process], daemon=True).start()
    running = len(commands)
    while running:
        report = queue.get()
        running -= "status" in report
        yield report


def failure(stage: str, status: int, log: str, started: bool) -> UserError:
    if status in NOT_STARTED and not started:
        last = log.rpartition("\n")[2]
        return UserError(
            f"Training the {stage} could not start on a host: {last}\n"
            "Each of cluster.hosts needs ssh without a password, and Huiying at the same path."
        )
    raised = PYTHON_ERROR.search(log)
    if raised and status > 0 and not LOST_PROCESS.search(log):
        return UserError(f"Training the {stage} failed: {raised[1]}")
    return TransientError(
        f"Training the {stage} was killed (status {status}), perhaps for want of memory or by the "
        "loss of a host. The next run goes on from its checkpoint."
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
