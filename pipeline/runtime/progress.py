"""A run's progress, on stderr."""

import shutil
import sys
import textwrap
import time
from contextlib import suppress

from .run import Progress

LOG_SECONDS = 30  # between lines, where stderr is not a terminal
CLEAR_LINE = "\r\x1b[K"


def say(text: str, end: str = "\n") -> None:
    with suppress(OSError):  # a run outlives the worker or the terminal that was reading
        print(text, end=end, file=sys.stderr, flush=True)


class Console:
    def __init__(self) -> None:
        self.terminal = sys.stderr.isatty()

    def progress(self, stage: str) -> Progress:
        last = -float("inf")

        def show(share: float, text: str) -> None:
            nonlocal last
            line = f"{stage:<10} {share:4.0%}  {text}"
            if self.terminal:
                width = shutil.get_terminal_size().columns - 1
                say(CLEAR_LINE + line[:width], end="")
            elif time.monotonic() - last >= LOG_SECONDS:
                last = time.monotonic()
                say(line)

        return show

    def finished(self, stage: str, state: str, seconds: float, summary: str) -> None:
        first, _, rest = summary.partition("\n")
        lines = (
            f"{stage:<10} {state:<7} {seconds:7.1f} s  {first}\n{textwrap.indent(rest, ' ' * 30)}"
        )
        say(CLEAR_LINE * self.terminal + lines.rstrip())

    def planned(self, stage: str, state: str) -> None:
        """A dry run's plan is its result, so it goes to stdout."""
        print(f"{stage:<10} {state}")
