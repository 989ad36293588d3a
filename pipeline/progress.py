"""A run's progress, on stderr."""

import shutil
import sys
import textwrap
import time

from .run import Progress

LOG_SECONDS = 30  # between lines, where stderr is not a terminal
CLEAR_LINE = "\r\x1b[K"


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
                print(CLEAR_LINE + line[:width], end="", file=sys.stderr, flush=True)
            elif time.monotonic() - last >= LOG_SECONDS:
                last = time.monotonic()
                print(line, file=sys.stderr, flush=True)

        return show

    def finished(self, stage: str, state: str, seconds: float, summary: str) -> None:
        first, _, rest = summary.partition("\n")
        lines = (
            f"{stage:<10} {state:<7} {seconds:7.1f} s  {first}\n{textwrap.indent(rest, ' ' * 30)}"
        )
        print(CLEAR_LINE * self.terminal + lines.rstrip(), file=sys.stderr, flush=True)

    def planned(self, stage: str, state: str) -> None:
        """A dry run's plan is its result, so it goes to stdout."""
        print(f"{stage:<10} {state}")
