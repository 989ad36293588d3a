"""`huiying up`."""

import signal
import sys
from typing import Annotated

import typer

from ...storage.workspace import Workspace
from .options import WorkspaceOption

STOPS = (signal.SIGINT, signal.SIGTERM)


def up(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port, on loopback.")] = 4200,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Join this Prefect server; start none.")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Start the Prefect server, its UI and a worker, and register prefect.yaml."""
    from ...flows.server import up as prefect

    def stop(*_: object) -> None:
        for number in STOPS:  # a second Ctrl-C must not cut the tidying short
            signal.signal(number, signal.SIG_IGN)
        sys.exit(0)

    for number in STOPS:
        signal.signal(number, stop)
    prefect.up(Workspace.at(workspace), port, server, lambda line: print(line, file=sys.stderr))
