"""Run the API under uvicorn."""

import logging
import socket
import sys

import uvicorn
from fastapi import FastAPI

from .timeouts import TimedProtocol


def run_server(listener: socket.socket, app: FastAPI) -> None:
    """Serve on a socket that is already listening, until the process is told to stop."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger(__package__).setLevel(logging.INFO)
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    print(f"Chat at {url}/ or point an OpenAI client at {url}/v1", file=sys.stderr, flush=True)
    server_for(app).run([listener])


def server_for(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        http=TimedProtocol,
        ws="none",
        # Longer than clients keep a connection, or one could be closed just as it is reused.
        timeout_keep_alive=120,
        timeout_graceful_shutdown=30,
    )
    return uvicorn.Server(config)
