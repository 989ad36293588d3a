"""`huiying up`: the Prefect server, its UI, a worker and the deployments, kept running."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID

import httpx
from dotenv import dotenv_values, set_key, unset_key

from ...pipeline.runtime.ports import free_port
from ...storage.errors import UserError
from ...storage.files import write_json
from ...storage.forgotten import Forgotten
from ...storage.workspace import Workspace
from .deployments import create_pool, deploy, deployment_file, pools_of, read_deployments
from .erase import erase_typed
from .process import address_file, environment, joined_environment, owning, server
from .service import Service

if TYPE_CHECKING:
    from .runs import Runs

Say = Callable[[str], None]

SECRETS = ("PREFECT_API_AUTH_STRING", "PREFECT_API_KEY")
SHARED_SETTINGS = ("PREFECT_API_URL", *SECRETS, "PREFECT_HOME", "PREFECT_SERVER_ANALYTICS_ENABLED")
SWEEP_SECONDS = 15
DOTENV = Path(".env")


def up(workspace: Workspace, port: int, join: str | None, say: Say) -> None:
    """Serve until interrupted. `join` is the address of a server that someone else runs."""
    if not join:
        free_port(port)
    settings = joined_environment(workspace, join) if join else environment(workspace, port)
    drop_own_password(settings)
    os.environ.update(settings)  # Prefect reads its settings on import
    file = deployment_file()
    pools = pools_of(read_deployments(file))
    from .runs import Runs, client_of

    with ExitStack() as stack:
        stack.enter_context(owning(workspace))
        runs = Runs(client := stack.enter_context(client_of(settings)), workspace)
        services = []
        if join:
            check_joined(runs)
        else:
            say("Starting the Prefect server…")
            services.append(stack.enter_context(server(workspace, port)))
        create_pool(client, pools[0])
        runs.close(runs.orphans())
        deploy(client, workspace, file)
        runs.drop_missed()
        if forgotten := Forgotten.read(workspace):  # `forget` may not have reached this server
            for note in erase_typed(runs, forgotten.quoted_in):
                say(note)
        stack.callback(wind_up, runs)
        services.append(stack.enter_context(worker(workspace, pools[0], settings)))
        write_json(address_file(workspace), settings)
        tell_prefect_command(settings)
        password = "" if join else f"Its password is in {workspace.prefect / 'password'}.\n"
        say(
            f"Prefect is up at {settings['PREFECT_API_URL'].removesuffix('/api')}. "
            f"Ctrl-C stops it.\n{password}"
            "In this folder: prefect deployment run full-pipeline/default --watch"
        )
        supervise(runs, services, say)


def check_joined(runs: "Runs") -> None:
    try:
        runs.client.count_flow_runs()
    except (httpx.HTTPError, ValueError) as error:
        status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
        if status in (401, 403):
            raise UserError(
                f"The Prefect server at {runs.client.api_url} wants a password. "
                "Set PREFECT_API_AUTH_STRING to user:password, or set PREFECT_API_KEY."
            ) from None
        raise UserError(
            f"No Prefect server answers at {runs.client.api_url}. Start it, or check --server."
        ) from None


def worker(workspace: Workspace, pool: str, settings: dict[str, str]) -> Service:
    arguments = ["worker", "start", "--pool", pool, "--type", "process"]
    # Under a lasting name: Prefect keeps a row for each worker that it has ever seen.
    arguments += ["--install-policy", "never", "--name", "huiying"]
    return Service(workspace, arguments, settings | {"PREFECT_WORKER_QUERY_SECONDS": "3"})


def supervise(runs: "Runs", services: Sequence[Service], say: Say) -> None:
    from prefect.exceptions import PrefectException

    suspects: set[UUID] = set()
    swept = time.monotonic()
    while True:
        time.sleep(0.5)
        # Neither a full disk nor a server that is down may end the supervisor.
        with suppress(OSError, httpx.HTTPError, PrefectException):
            for service in services:
                if service.revive():
                    say(f"The Prefect {service.name} stopped and was restarted: see {service.log}.")
            if time.monotonic() - swept >= SWEEP_SECONDS:
                swept = time.monotonic()
                # Twice in a row: a run is also without its lock just as it starts and ends.
                found = runs.orphans(has_worker=True)
                runs.close([run for run in found if run.id in suspects])
                suspects = {run.id for run in found}
                runs.drop_missed()


def wind_up(runs: "Runs") -> None:
    """Cancel the runs of the stopped worker, which it leaves marked as running."""
    runs.kill_deployed()
    with suppress(httpx.HTTPError):
        runs.close(runs.orphans(), stopped=True)


def tell_prefect_command(settings: dict[str, str]) -> None:
    """Put the server's address in `.env`, which `prefect` reads. Its other lines stay."""
    DOTENV.touch()
    DOTENV.chmod(0o600)
    for name in SHARED_SETTINGS:
        if settings.get(name):
            set_key(DOTENV, name, settings[name])


def drop_own_password(settings: dict[str, str]) -> None:
    """Take the password out of `.env`, or Prefect's client would send it to a joined server."""
    if "PREFECT_API_AUTH_STRING" in dotenv_values(DOTENV).keys() - settings.keys():
        unset_key(DOTENV, "PREFECT_API_AUTH_STRING")
