"""Run a flow from the command line, on the server of `huiying up` or on a temporary one."""

import gc
from importlib import import_module

from ...pipeline.runtime.driver import Driver
from ...pipeline.runtime.request import Request
from .process import connected


def launch(request: Request) -> None:
    """Run the request. Raises UserError if it fails, or if its release is rejected."""
    driver = Driver(request)
    workspace = driver.run.workspace  # checks the request, before the slow start of a server
    with connected(workspace, meanwhile=load_flows):
        from ..drive import run_here

        run_here(driver)


def load_flows() -> None:
    """Import the flows with the garbage collector off, since importing makes no garbage."""
    gc.disable()
    import_module("..drive", __package__)
    gc.freeze()
    gc.enable()
