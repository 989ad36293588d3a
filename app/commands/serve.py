"""`huiying serve`."""

import os
import socket
from ipaddress import ip_address
from typing import Annotated

import typer

from ...storage.errors import UserError
from ...storage.releases import Release, open_release
from ...storage.workspace import Workspace
from .options import WorkspaceOption

KEY_VARIABLE = "HUIYING_API_KEY"  # not an option, which every user of the machine could read


def serve(
    host: Annotated[
        str, typer.Option(help=f"The address. Any but loopback needs {KEY_VARIABLE}.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    queue: Annotated[
        int, typer.Option(min=1, help="Requests that may wait. Any more get a 429.")
    ] = 256,
    log_messages: Annotated[
        bool, typer.Option("--log-messages", help="Print each query and reply as a JSON line.")
    ] = False,
    keep_missed: Annotated[
        bool,
        typer.Option("--keep-missed", help="Keep what the bot cannot answer: see `missed`."),
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Serve the live release: a web page, and an HTTP API that speaks OpenAI's protocol."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"{KEY_VARIABLE} cannot go in an HTTP header. Use ASCII characters only.")
    opened = Workspace.at(workspace)
    with listen(host, port, bool(key)) as listener:
        open_release(opened)  # a missing release is reported before the slow imports
        days = None
        if keep_missed:
            days = missed_days(opened)
            opened.missed.touch()  # which tells `huiying missed` that an empty list is good news

        from ..server.api import create_app
        from ..server.run import run_server

        run_server(listener, create_app(opened, key, queue, log_messages, days))


def missed_days(workspace: Workspace) -> float:
    """How long missed messages are kept, by the settings that a refresh would use."""
    from ...pipeline.runtime.request import Request

    if Release.exists(workspace.root):
        raise UserError(
            "--keep-missed writes to a workspace, and this is a release's own folder. "
            "Name the workspace with --workspace."
        )
    return Request(str(workspace.root), refresh=True).settings().operations.missed_days


def listen(host: str, port: int, has_key: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found)  # IPv4 where a name has both
        if not (has_key or ip_address(address[0]).is_loopback):
            raise UserError(
                f"Other machines could reach {host}, so it needs an API key. "
                f"Set {KEY_VARIABLE} to a long random string, or leave out --host."
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise UserError(
            f"Cannot listen on {host} port {port}: {error}. Choose another --port or --host."
        ) from None
    # asyncio skips this for a socket that it is handed, and each response would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
