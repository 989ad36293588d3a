"""Run a flow from the command line, on the server of `huiying up` or on a temporary one."""

import os
from contextlib import ExitStack
from dataclasses import asdict
from inspect import signature
from typing import Any

from ..pipeline.request import Request
from . import runs
from .server import api_client, environment, free_port, owning, running_settings, server

TEMPORARY = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_SCHEDULER_ENABLED": "false",
}


def launch(request: Request) -> None:
    workspace = request.checked().workspace  # before the slow start of a server
    with ExitStack() as stack:
        if not (settings := running_settings(workspace)):
            stack.enter_context(owning(workspace))
            settings = environment(workspace, port := free_port())
            stack.enter_context(server(workspace, port, **TEMPORARY))
            with api_client(settings) as api:
                runs.close(api, workspace, runs.orphans(api, workspace, has_worker=False))
        # Prefect reads its settings on import. The stages print their own progress.
        os.environ.update(settings)
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        from .pipelines import full_pipeline, refresh

        stack.callback(EventsWorker.drain_all)  # while the server is still there to receive them
        stack.callback(APILogWorker.drain_all)
        flow: Any = refresh if request.refresh else full_pipeline
        given: dict[str, Any] = asdict(request) | {"workspace": str(workspace.root)}
        flow(**{name: given[name] for name in signature(flow.fn).parameters})
