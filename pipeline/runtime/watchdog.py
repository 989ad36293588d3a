"""Run a command for as long as its stdin is open, so that it outlives neither parent nor ssh."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from ...storage.lifeline import when_parent_ends

GRACE_SECONDS = 15


def guarded(command: list[str]) -> list[str]:
    """The command under a watchdog, which exits with its status. Give it a pipe as stdin."""
    return [sys.executable, "-P", "-m", "huiying.pipeline.runtime.watchdog", *command]


def main(command: list[str]) -> int:
    with suppress(PermissionError):  # it leads a group already
        os.setpgid(0, 0)  # so that a signal to the parent's group leaves it to tidy up
    # A child gets the default handler. It would keep the ignored one of a parent started with `&`.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # In a session of its own, it would escape the priority of a scheduled run.
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)

    def stop() -> None:
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)
        child.kill()

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: child.terminate())
    when_parent_ends(action=stop)
    status = child.wait()
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)  # whatever it left behind
    if status < 0:
        os.kill(os.getpid(), signal.SIGKILL)  # the parent is to see that it was killed
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
