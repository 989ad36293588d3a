"""A run's progress, on stderr."""

import shutil
import sys
import textwrap
import time
from contextlib import suppress

from .run import Progress

LOG_SECONDS = 30  # between lines, where stderr is not a terminal
CLEAR_LINE = "\r\x1b[K"


class Console:
    def __init__(self, quiet: bool = False) -> None:
        """A worker's run is quiet, since what it printed would go to Prefect's log."""
        self.terminal = sys.stderr.isatty()
        self.quiet = quiet

    def say(self, text: str, end: str = "\n") -> None:
        if not self.quiet:
            with suppress(OSError):  # a run outlives the terminal that was reading
                print(CLEAR_LINE * self.terminal + text, end=end, file=sys.stderr, flush=True)

    def progress(self, stage: str) -> Progress:
        last = -float("inf")

        def show(share: float, text: str) -> None:
            nonlocal last
            line = f"{stage:<10} {share:4.0%}  {text}"
            if self.terminal:
                width = shutil.get_terminal_size().columns - 1
                self.say(line[:width], end="")
            elif time.monotonic() - last >= LOG_SECONDS:
                last = time.monotonic()
                self.say(line)

        return show

    def finished(self, stage: str, state: str, seconds: float, summary: str) -> None:
        first, _, rest = summary.partition("\n")
        lines = (
            f"{stage:<10} {state:<7} {seconds:7.1f} s  {first}\n{textwrap.indent(rest, ' ' * 30)}"
        )
        self.say(lines.rstrip())

    def planned(self, stage: str, state: str) -> None:
        """A dry run's plan is its result, so it goes to stdout."""
        print(f"{stage:<10} {state}")
