"""`huiying up`: the Prefect server, its UI, a worker, and the deployments."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import httpx
from dotenv import set_key

from ..storage.errors import UserError
from ..storage.files import write_json
from ..storage.workspace import Workspace
from .server import HOST, address_file, environment, free_port, prefect_process, server

POOL = "local"
CLIENT_SETTINGS = ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "PREFECT_HOME")


def up(workspace: Workspace, port: int, say: Callable[[str], None]) -> None:
    """Serve until interrupted."""
    free_port(port)
    settings = environment(workspace, port) | {"PREFECT_WORKER_QUERY_SECONDS": "2"}
    worker = ["worker", "start", "--pool", POOL, "--type", "process", "--install-policy", "never"]
    say("Starting the Prefect server…")
    with server(workspace, port) as api:
        create_pool(settings)
        with prefect_process(worker, settings, workspace.prefect / "worker.log") as working:
            deploy(settings)
            write_json(address_file(workspace), {"port": port})
            tell_prefect_command(settings)
            say(
                f"Prefect is up at http://{HOST}:{port}. Ctrl-C stops it.\n"
                f"Its password is in {workspace.prefect / 'password'}.\n"
                "In this folder: prefect deployment run full-pipeline/default --watch"
            )
            while api.poll() is None and working.poll() is None:
                time.sleep(0.5)
            name = "worker" if api.poll() is None else "server"
            raise UserError(f"The Prefect {name} stopped. See {workspace.prefect / name}.log.")


def create_pool(settings: dict[str, str]) -> None:
    """Through the API: `prefect work-pool create` would fetch worker metadata from the internet."""
    from prefect.workers.process import ProcessWorker

    user, _, password = settings["PREFECT_API_AUTH_STRING"].partition(":")
    template = ProcessWorker.get_default_base_job_template()
    response = httpx.post(
        f"{settings['PREFECT_API_URL']}/work_pools/",
        json={"name": POOL, "type": "process", "base_job_template": template},
        auth=(user, password),
        trust_env=False,
        timeout=60,
    )
    if response.status_code != httpx.codes.CONFLICT:
        response.raise_for_status()


def deploy(settings: dict[str, str]) -> None:
    """At every start, since a deployment records the current folder."""
    own = Path("prefect.yaml")
    file = own if own.exists() else Path(__file__).with_name(own.name)
    command = [sys.executable, "-P", "-m", "prefect", "--no-prompt", "deploy", "--all"]
    done = subprocess.run(
        [*command, "--prefect-file", file],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        cause = (done.stdout + done.stderr).strip().splitlines()[-1]
        raise UserError(f"Prefect refused {file}: {cause}")


def tell_prefect_command(settings: dict[str, str]) -> None:
    """`prefect` reads `.env` in the current folder. Its other lines are left as they are."""
    path = Path(".env")
    path.touch()
    path.chmod(0o600)
    for name in (*CLIENT_SETTINGS, "PREFECT_SERVER_ANALYTICS_ENABLED"):
        set_key(path, name, settings[name])
