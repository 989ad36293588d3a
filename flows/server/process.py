"""A workspace's own Prefect server: on loopback, behind a password, and sending nothing home."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import httpx
from filelock import FileLock, Timeout

from ...pipeline.runtime.ports import HOST
from ...pipeline.runtime.watchdog import guarded
from ...storage.errors import UserError
from ...storage.files import atomic, check_space, read_json_or
from ...storage.workspace import Workspace, is_locked
from .database import connection_url

START_SECONDS = 180
MAX_PAUSE = 60  # seconds before a process that keeps stopping is started again
MAX_LOG_BYTES = 2**23
TAG_PREFIX = "huiying-workspace-"
# The `prefect` command. It starts sooner if it seldom looks for garbage among what it imports.
PREFECT = "import gc; gc.set_threshold(100_000); from prefect.cli import app; app()"
PRIVATE = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
}


def make_home(workspace: Workspace) -> None:
    workspace.create()
    workspace.prefect.mkdir(mode=0o700, exist_ok=True)


def lasting(workspace: Workspace, name: str, value: str) -> str:
    """The value that was given on first use, from a file that its owner alone can read."""
    make_home(workspace)
    path = workspace.prefect / name
    if not path.exists():
        with atomic(path) as scratch:
            scratch.touch(mode=0o600)
            scratch.write_text(value)
    return path.read_text().strip()


def credentials(workspace: Workspace) -> str:
    return lasting(workspace, "password", f"huiying:{secrets.token_urlsafe(24)}")


def tag_of(workspace: Workspace) -> str:
    """Marks this workspace's deployments and runs."""
    return lasting(workspace, "tag", TAG_PREFIX + secrets.token_hex(4))


def environment(workspace: Workspace, port: int) -> dict[str, str]:
    """Settings for the server on this port and for its clients."""
    return PRIVATE | {
        "HUIYING_WORKSPACE": str(workspace.root),
        "PREFECT_HOME": str(workspace.prefect),
        "PREFECT_API_URL": f"http://{HOST}:{port}/api",
        "PREFECT_API_AUTH_STRING": credentials(workspace),
        "PREFECT_SERVER_API_AUTH_STRING": credentials(workspace),
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://{HOST}:{port},http://localhost:{port}",
        # For a user's own limits: in memory, a restart forgets leases but keeps their slots taken.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": (
            "prefect.server.concurrency.lease_storage.filesystem"
        ),
        # Or the database would grow for ever.
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": str(60 * 24 * 3600),
        # A proxy must see neither the password nor the corpus text in artifacts.
        "no_proxy": ",".join(filter(None, [os.getenv("no_proxy") or os.getenv("NO_PROXY"), HOST])),
    }


def joined_environment(workspace: Workspace, url: str) -> dict[str, str]:
    """Settings for the clients of a server that someone else runs."""
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise UserError(f"'{url}' is not an address. Give one like --server http://HOST:4200/api.")
    make_home(workspace)
    given = {
        n: os.environ[n] for n in ("PREFECT_API_AUTH_STRING", "PREFECT_API_KEY") if os.getenv(n)
    }
    return (
        PRIVATE
        | given
        | {
            "HUIYING_WORKSPACE": str(workspace.root),
            "PREFECT_HOME": str(workspace.prefect),
            "PREFECT_API_URL": url if "/api" in parts.path else f"{url}/api",
        }
    )


class Api(httpx.Client):
    """Prefect's API, for the workspace with this tag."""

    def __init__(self, tag: str, **options: Any) -> None:
        super().__init__(**options)
        self.tag = tag

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        """Prefect answers 503 while SQLite is busy, and drops a connection after an error."""
        for pause in (0.2, 1, 3):
            with suppress(httpx.ReadError, httpx.RemoteProtocolError):
                response = super().send(request, **options)
                if response.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                    return response
            time.sleep(pause)
        return super().send(request, **options)


def api_client(settings: Mapping[str, str], workspace: Workspace) -> Api:
    url, key = settings["PREFECT_API_URL"], settings.get("PREFECT_API_KEY")
    user, colon, password = settings.get("PREFECT_API_AUTH_STRING", "").partition(":")
    return Api(
        tag_of(workspace),
        base_url=url,
        auth=(user, password) if colon else None,
        headers={"Authorization": f"Bearer {key}"} if key and not colon else None,
        trust_env=urlsplit(url).hostname not in (HOST, "localhost"),
        timeout=60,
    )


def answers(port: int) -> bool:
    try:
        socket.create_connection((HOST, port), 5).close()  # far cheaper, while it is not there yet
        return httpx.get(f"http://{HOST}:{port}/api/health", trust_env=False).is_success
    except (OSError, httpx.TransportError):
        return False


def address_file(workspace: Workspace) -> Path:
    return workspace.prefect / "server.json"


def joined_file(workspace: Workspace) -> Path:
    """Outlasts `huiying up`, so that `forget` can still reach that server's artifacts."""
    return workspace.prefect / "joined.json"


def running_settings(workspace: Workspace) -> dict[str, str] | None:
    """The settings of `huiying up`. Only its lock shows that the port is still this workspace's."""
    held = is_locked(workspace.prefect / "server.lock")
    return read_json_or(address_file(workspace), None) if held else None


@contextmanager
def owning(workspace: Workspace) -> Iterator[None]:
    """Be the one process that runs this workspace's server."""
    make_home(workspace)
    try:
        lock = FileLock(workspace.prefect / "server.lock", timeout=1).acquire()
    except Timeout:
        holder = (
            "`huiying up`" if address_file(workspace).exists() else "a command that is starting"
        )
        raise UserError(
            f"The workspace {workspace.root} is in use by "
            f"{workspace.writer() if workspace.has_writer() else holder}. "
            "Try again when that has ended."
        ) from None
    with lock:
        address_file(workspace).unlink(missing_ok=True)
        try:
            yield
        finally:
            address_file(workspace).unlink(missing_ok=True)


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


@contextmanager
def server(
    workspace: Workspace, port: int, meanwhile: Callable[[], object] = lambda: None, **extra: str
) -> Iterator[Service]:
    """The caller is `owning` the workspace's server. `meanwhile` is called while it starts."""
    own = {
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": connection_url(workspace),
        # By default the UI is unpacked among the installed packages, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(workspace.prefect / "ui"),
    }
    arguments = ["server", "start", "--host", HOST, "--port", str(port)]
    with Service(workspace, arguments, environment(workspace, port) | own | extra) as service:
        meanwhile()
        deadline = time.monotonic() + START_SECONDS
        while not answers(port):
            if service.process.poll() is not None or time.monotonic() > deadline:
                check_space(workspace.prefect)
                raise UserError(f"The Prefect server did not start. The cause is in {service.log}.")
            time.sleep(0.05)
        yield service
