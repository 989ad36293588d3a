"""End a process with its parent.

The parent holds one end of a pipe. The system closes it however the parent ends, even by SIGKILL.
"""

import os
from collections.abc import Callable
from threading import Thread

STDIN = 0


def when_parent_ends(pipe: int = STDIN, action: Callable[[], object] = lambda: os._exit(1)) -> None:
    """Call `action`, from a thread, once the other end of the pipe is closed."""

    def watch() -> None:
        while os.read(pipe, 1024):
            pass
        action()

    Thread(target=watch, daemon=True).start()
