"""A workspace's own Prefect server: on loopback, behind a password, and sending nothing home."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from ..storage.errors import UserError
from ..storage.files import atomic, read_json
from ..storage.workspace import Workspace

HOST = "127.0.0.1"
START_SECONDS = 180
PRIVATE = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
}


def credentials(workspace: Workspace) -> str:
    """`user:password`, made on first use and readable by its owner alone."""
    workspace.prefect.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = workspace.prefect / "password"
    if not path.exists():
        with atomic(path) as scratch:
            scratch.touch(mode=0o600)
            scratch.write_text(f"huiying:{secrets.token_urlsafe(24)}")
    return path.read_text().strip()


def environment(workspace: Workspace, port: int) -> dict[str, str]:
    """Settings for the server on this port and for its clients."""
    return PRIVATE | {
        "HUIYING_WORKSPACE": str(workspace.root),
        "PREFECT_HOME": str(workspace.prefect),
        "PREFECT_API_URL": f"http://{HOST}:{port}/api",
        "PREFECT_API_AUTH_STRING": credentials(workspace),
        "PREFECT_SERVER_API_AUTH_STRING": credentials(workspace),
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://{HOST}:{port},http://localhost:{port}",
        # In memory, a restart would forget the leases but keep their slots taken.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": (
            "prefect.server.concurrency.lease_storage.filesystem"
        ),
        # A proxy must see neither the password nor the corpus text in artifacts.
        "no_proxy": ",".join(filter(None, [os.getenv("no_proxy") or os.getenv("NO_PROXY"), HOST])),
    }


def answers(port: int) -> bool:
    try:
        return httpx.get(f"http://{HOST}:{port}/api/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


def server_lock(workspace: Workspace) -> FileLock:
    return FileLock(workspace.prefect / "server.lock", timeout=0)


def address_file(workspace: Workspace) -> Path:
    return workspace.prefect / "server.json"


def running_port(workspace: Workspace) -> int | None:
    """The port of `huiying up`. Only its lock shows that the port is still this workspace's."""
    if not address_file(workspace).exists():
        return None
    try:
        with server_lock(workspace):
            return None
    except Timeout:
        return read_json(address_file(workspace))["port"]


def free_port(port: int = 0) -> int:
    """This port if it is free or, for 0, any free port."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError as error:
            raise UserError(
                f"Port {port} cannot be used: {error.strerror}. Choose another with --port."
            ) from None
        return probe.getsockname()[1]


@contextmanager
def prefect_process(
    arguments: list[str], settings: dict[str, str], log: Path
) -> Iterator[subprocess.Popen]:
    with (
        log.open("wb") as output,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "huiying.flows.leash", *arguments],
            env=os.environ | settings,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process,  # leaving the block closes the pipe, and waits
    ):
        yield process


@contextmanager
def server(workspace: Workspace, port: int, **extra: str) -> Iterator[subprocess.Popen]:
    settings = environment(workspace, port) | extra
    log = workspace.prefect / "server.log"
    arguments = ["server", "start", "--host", HOST, "--port", str(port)]
    try:
        lock = server_lock(workspace).acquire()
    except Timeout:
        raise UserError(
            f"The workspace {workspace.root} is in use by `huiying run` or `huiying up`. "
            "Try again when that has ended."
        ) from None
    address_file(workspace).unlink(missing_ok=True)
    with lock, prefect_process(arguments, settings, log) as process:
        deadline = time.monotonic() + START_SECONDS
        while not answers(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"The Prefect server did not start. The cause is in {log}.")
            time.sleep(0.1)
        yield process
