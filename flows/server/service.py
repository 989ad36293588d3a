"""A `prefect` command in a process of its own: the server or the worker."""

import os
import subprocess
import sys
import time
from typing import Self

from ...pipeline.runtime.watchdog import guarded
from ...storage.workspace import Workspace

MAX_PAUSE = 60  # seconds before a process that keeps stopping is started again
MAX_LOG_BYTES = 2**23
# The `prefect` command. It starts sooner if it seldom looks for garbage among what it imports.
PREFECT = "import gc; gc.set_threshold(100_000); from prefect.cli import app; app()"


class Service:
    """A `prefect` command that runs for as long as the `with` block, and logs to a file."""

    def __init__(self, workspace: Workspace, arguments: list[str], settings: dict[str, str]):
        self.name = arguments[0]
        self.log = workspace.prefect / f"{self.name}.log"
        self.command = guarded([sys.executable, "-P", "-c", PREFECT, *arguments])
        self.settings = settings
        self.pause = 1.0

    def __enter__(self) -> Self:
        self.started = time.monotonic()
        with self.log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command,
                env=os.environ | self.settings,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        return self

    def __exit__(self, *error: object) -> None:
        self.process.__exit__(None, None, None)  # closes the watchdog's pipe, and waits

    def revive(self) -> bool:
        """Start it again if it has stopped, ever less often if it keeps stopping."""
        if self.log.exists() and self.log.stat().st_size > MAX_LOG_BYTES:
            self.log.write_bytes(b"")
        lasted = time.monotonic() - self.started
        if self.process.poll() is None or lasted < self.pause:
            return False
        self.pause = 1 if lasted > 2 * MAX_PAUSE else min(2 * self.pause, MAX_PAUSE)
        self.__exit__()
        self.__enter__()
        return True
