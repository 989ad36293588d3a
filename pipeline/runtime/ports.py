"""Ports on loopback, for the Prefect server and for torchrun."""

import socket

from ...storage.errors import UserError

HOST = "127.0.0.1"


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
