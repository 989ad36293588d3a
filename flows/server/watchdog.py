"""`python -m huiying.flows.server.watchdog ARGS` runs `prefect ARGS` while its stdin is open.

The pipe closes however the parent ends, so no server or worker outlives even a SIGKILL.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from threading import Thread

GRACE_SECONDS = 15
# The `prefect` command. It starts sooner if it seldom looks for garbage among what it imports.
PREFECT = "import gc; gc.set_threshold(100_000); from prefect.cli import app; app()"


def main() -> None:
    child = subprocess.Popen(
        [sys.executable, "-P", "-c", PREFECT, *sys.argv[1:]],
        stdin=subprocess.DEVNULL,
        # A worker stops by SIGINT, which a process started with `&` inherits as ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )

    def stop_when_released() -> None:
        os.read(sys.stdin.fileno(), 1)
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)
        child.kill()

    Thread(target=stop_when_released, daemon=True).start()
    child.wait()
    os.killpg(os.getpid(), signal.SIGKILL)  # with whatever the child left behind


if __name__ == "__main__":
    main()
