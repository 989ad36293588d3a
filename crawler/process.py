"""Start the crawler's process and follow its events. This side imports no Scrapy."""

import json
import os
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from typing import Any

import certifi

from ..settings.crawl import CrawlSettings
from ..storage.errors import TransientError, UserError
from ..storage.workspace import Workspace
from .cookie import read_cookie


def certificates() -> dict[str, str]:
    """The environment that lets the crawler verify TLS certificates.

    Scrapy verifies with pyOpenSSL, which finds those of the system only on Linux.
    """
    return {} if sys.platform == "linux" else {"SSL_CERT_FILE": certifi.where()}


def run_crawler(
    settings: CrawlSettings, workspace: Workspace | None, progress: Callable[[float, str], None]
) -> dict[str, Any]:
    """The report of a crawl into `workspace`, or of a check if there is none."""
    secrets = [value for value in read_cookie().values() if len(value) >= 8]
    root = str(workspace.root) if workspace else None
    job = {"settings": settings.model_dump(mode="json"), "workspace": root}
    events: dict[str, Any] = {}
    last_output: deque[str] = deque(maxlen=1)
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "huiying.crawler"],
        env=certificates() | os.environ,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,  # Ctrl-C reaches only this process, which then ends that one
    ) as process:
        assert process.stdin and process.stdout
        try:
            print(json.dumps(job), file=process.stdin, flush=True)
            for line in process.stdout:
                if line.startswith('{"progress"'):
                    progress(*json.loads(line)["progress"])
                elif line.startswith(('{"report"', '{"error"')):
                    events |= json.loads(line)
                elif line.strip():
                    last_output.append(line.strip())
            process.wait()
        finally:
            process.kill()
    if "report" in events:
        return events["report"]
    detail = ": ".join([f"status {process.returncode}", *last_output])
    for secret in secrets:
        detail = detail.replace(secret, "…")
    if events.get("error"):
        raise UserError(events["error"])
    raise TransientError(f"The crawler ended unexpectedly ({detail}). Run again to go on.")
