"""Run a flow from the command line, on the server of `huiying up` or on a temporary one."""

import gc
import os
from contextlib import ExitStack
from importlib import import_module

from ...pipeline.runtime.driver import Driver
from ...pipeline.runtime.ports import free_port
from ...pipeline.runtime.request import Request
from . import runs
from .process import api_client, environment, owning, running_settings, server

TEMPORARY = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_SCHEDULER_ENABLED": "false",
    # Only the UI's forms need block types, and even the memo of them loads every integration.
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
}


def launch(request: Request) -> None:
    """Raises UserError if the run fails, or if its release is rejected."""
    driver = Driver(request)
    workspace = driver.run.workspace  # checks the request, before the slow start of a server
    with ExitStack() as stack:
        if settings := running_settings(workspace):
            load_flows(settings)
        else:
            stack.enter_context(owning(workspace))
            own = environment(workspace, port := free_port())
            stack.enter_context(server(workspace, port, lambda: load_flows(own), **TEMPORARY))
            with api_client(own, workspace) as api:
                runs.close(api, workspace, runs.orphans(api, workspace, has_worker=False))
        from ..drive import run_here

        run_here(driver)


def load_flows(settings: dict[str, str]) -> None:
    """Prefect reads its settings on import. The stages print their own progress."""
    os.environ.update(settings)
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    # Importing makes many objects and no garbage: looking for some, now and at exit, is wasted.
    gc.disable()
    import_module("..drive", __package__)
    gc.freeze()
    gc.enable()
