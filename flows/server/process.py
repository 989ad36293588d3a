"""A workspace's own Prefect server: on loopback, behind a password, and sending nothing home."""

import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from filelock import FileLock, Timeout

from ...pipeline.runtime.ports import HOST, free_port
from ...storage.errors import UserError
from ...storage.files import check_space, read_json_or
from ...storage.workspace import Workspace, is_locked
from .database import connection_url
from .home import credentials, make_home
from .migration import clear_old_records
from .service import Service

START_SECONDS = 180
PRIVATE = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
}
TEMPORARY = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_SCHEDULER_ENABLED": "false",
    # Only the UI's forms need block types, and even the memo of them loads every integration.
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
}


def client_settings(workspace: Workspace, url: str) -> dict[str, str]:
    direct = [os.getenv("no_proxy") or os.getenv("NO_PROXY"), HOST, "localhost"]
    return PRIVATE | {
        "HUIYING_WORKSPACE": str(workspace.root),
        "PREFECT_HOME": str(workspace.prefect),
        "PREFECT_API_URL": url,
        "no_proxy": ",".join(filter(None, direct)),  # a proxy must not see the password
    }


def environment(workspace: Workspace, port: int) -> dict[str, str]:
    """Settings for the server on this port and for its clients."""
    return client_settings(workspace, f"http://{HOST}:{port}/api") | {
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
    return client_settings(workspace, url if "/api" in parts.path else f"{url}/api") | given


def answers(port: int) -> bool:
    try:
        socket.create_connection((HOST, port), 5).close()  # far cheaper, while it is not there yet
        return httpx.get(f"http://{HOST}:{port}/api/health", trust_env=False).is_success
    except (OSError, httpx.TransportError):
        return False


def address_file(workspace: Workspace) -> Path:
    return workspace.prefect / "server.json"


def running_settings(workspace: Workspace) -> dict[str, str] | None:
    """The settings of `huiying up`. Only its lock shows that the port is still this workspace's."""
    held = is_locked(workspace.prefect / "server.lock")
    return read_json_or(address_file(workspace), None) if held else None


@contextmanager
def owning(workspace: Workspace) -> Iterator[None]:
    """Be the one process that runs this workspace's server, or that has joined another."""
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
        for note in clear_old_records(workspace):
            print(note, file=sys.stderr)
        try:
            yield
        finally:
            address_file(workspace).unlink(missing_ok=True)


@contextmanager
def server(
    workspace: Workspace, port: int, meanwhile: Callable[[], object] = lambda: None, **extra: str
) -> Iterator[Service]:
    """Run the server, which the caller is `owning`. `meanwhile` is called while it starts."""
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


@contextmanager
def connected(
    workspace: Workspace, meanwhile: Callable[[], object] = lambda: None
) -> Iterator[dict[str, str]]:
    """The settings of the server of `huiying up` or, if there is none, of a temporary one.

    Prefect reads them from the environment on import, so import it no sooner than in `meanwhile`.
    """
    running, port = running_settings(workspace), free_port()
    os.environ.update(settings := running or environment(workspace, port))
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    if running:
        meanwhile()
        yield settings
        return
    with owning(workspace), server(workspace, port, meanwhile, **TEMPORARY):
        from .runs import Runs, client_of

        with client_of(settings) as client:
            runs = Runs(client, workspace)
            runs.close(runs.orphans())
        yield settings
