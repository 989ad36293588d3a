"""Run the flow from the command line, on the workspace's server or on a temporary one."""

import os
from contextlib import nullcontext
from dataclasses import asdict

from ..pipeline.request import Request
from .server import environment, free_port, running_port, server

TEMPORARY = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_SCHEDULER_ENABLED": "false",
}


def launch(request: Request) -> None:
    workspace = request.checked().workspace  # before the slow start of a server
    running = running_port(workspace)
    port = running or free_port()
    # Prefect reads its settings on import. The stages print their own progress.
    os.environ.update(environment(workspace, port))
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with nullcontext() if running else server(workspace, port, **TEMPORARY):
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        from .pipelines import full_pipeline

        parameters = asdict(request) | {"workspace": str(workspace.root)}
        del parameters["dry"]
        try:
            full_pipeline(**parameters)
        finally:  # while the server is still there to receive them
            APILogWorker.drain_all()
            EventsWorker.drain_all()
