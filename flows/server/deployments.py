"""Check `prefect.yaml`, and register its work pools and deployments."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from ...pipeline.runtime.recipe import read_module
from ...storage.errors import UserError
from ...storage.files import read_json_or, value_digest, write_json
from ...storage.workspace import Workspace
from .home import TAG_PREFIX, tag_of

if TYPE_CHECKING:  # Prefect is imported late: see `process.connected`
    from prefect.client.orchestration import SyncPrefectClient
    from prefect.client.schemas.responses import DeploymentResponse

FILE = Path("prefect.yaml")
CRON = "Write five fields (minute hour day month weekday), such as '0 3 * * *', and a zone such as"


def deployment_file() -> Path:
    return FILE if FILE.exists() else Path(__file__).with_name(FILE.name)


def read_deployments(file: Path) -> list[dict[str, Any]]:
    """The file's deployments, checked: `prefect deploy` passes over what it cannot understand."""
    try:
        deployments = yaml.safe_load(file.read_bytes())["deployments"]
        if not pools_of(deployments) or not all(one["name"] for one in deployments):
            raise KeyError
        for one in deployments:
            for schedule in one.get("schedules") or ():
                check_cron(schedule, f"deployment '{one['name']}' of {file}")
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise UserError(
            f"{file}{where} is not YAML in UTF-8. Mend it; a cron line goes in quotes."
        ) from None
    except (KeyError, TypeError, AttributeError):
        raise UserError(
            f"{file} must list `deployments`, each with a `name` and a `work_pool.name`. "
            "Mend it, or move it away to use Huiying's own."
        ) from None
    return deployments


def check_cron(schedule: dict[str, Any], where: str) -> None:
    from prefect.client.schemas.schedules import CronSchedule

    if "cron" in schedule:
        try:
            CronSchedule(cron=schedule["cron"], timezone=schedule.get("timezone"))
        except ValueError:
            raise UserError(
                f"The cron line '{schedule['cron']}' or its time zone is not valid, in the "
                f"{where}.\n{CRON} Asia/Shanghai."
            ) from None


def pools_of(deployments: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(str(one["work_pool"]["name"]) for one in deployments))


def create_pool(client: "SyncPrefectClient", name: str) -> None:
    """Create the work pool. `prefect work-pool create` would fetch metadata from the internet."""
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.exceptions import ObjectAlreadyExists
    from prefect.workers.process import ProcessWorker

    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(
            WorkPoolCreate(name=name, type="process", base_job_template=template)
        )


def deploy(client: "SyncPrefectClient", workspace: Workspace, file: Path) -> None:
    """Register the deployments if they have changed, so a schedule edited in the UI can last."""
    wanted = read_deployments(file)
    check_not_taken(client, tag := tag_of(workspace), wanted)
    for one in wanted:
        tags = one.get("tags") or []
        one["tags"] = [*([tags] if isinstance(tags, str) else tags), tag]
    # A deployment records the current folder and the flows' parameters.
    sources = [read_module(f"huiying.{m}").digest for m in ("flows.pipelines", "pipeline.graph")]
    digest = value_digest([repr(wanted), str(Path.cwd()), sources])
    record = workspace.prefect / "deployed.json"
    before = read_json_or(record, {})
    if before.get("digest") == digest and set(before["ids"]) <= registered(client, wanted):
        return
    tagged = workspace.prefect / FILE.name
    content = yaml.safe_load(file.read_bytes()) | {"deployments": wanted}
    tagged.write_text(yaml.safe_dump(content, sort_keys=False))
    command = [sys.executable, "-P", "-m", "prefect", "--no-prompt", "deploy", "--all"]
    done = subprocess.run(
        [*command, "--prefect-file", tagged],
        env=os.environ | {"COLUMNS": "1000"},
        capture_output=True,
        text=True,
    )
    tagged.unlink()
    lines = (done.stdout + done.stderr).strip().splitlines() or ["no reason given"]
    if done.returncode or done.stdout.count("successfully created") < len(wanted):
        raise UserError(f"Prefect refused {file}. Mend it: {' '.join(lines[-4:]):.400}")
    ids = registered(client, wanted)
    for gone in listed(client, tags={"all_": [tag]}):
        if str(gone.id) in set(before.get("ids", ())) - ids:  # or its schedule would go on
            client.delete_deployment(gone.id)
    write_json(record, {"digest": digest, "ids": sorted(ids)})


def check_not_taken(client: "SyncPrefectClient", tag: str, wanted: list[dict[str, Any]]) -> None:
    """Refuse a deployment's name or a work pool that another workspace has on this server."""
    named = [(str(one["name"]), one.get("entrypoint")) for one in wanted]
    for one in listed(client, tags={"is_null_": False}):
        foreign = any(other.startswith(TAG_PREFIX) and other != tag for other in one.tags)
        if foreign and (
            one.work_pool_name in pools_of(wanted) or (one.name, one.entrypoint) in named
        ):
            raise UserError(
                f"Another workspace has the deployment '{one.name}' on this server. Give this "
                "one's deployments and work pool other names in prefect.yaml, or delete the "
                "other's in the UI."
            )


def registered(client: "SyncPrefectClient", wanted: list[dict[str, Any]]) -> set[str]:
    found = listed(client, name={"any_": [str(one["name"]) for one in wanted]})
    return {str(one.id) for one in found if one.work_pool_name in pools_of(wanted)}


def listed(client: "SyncPrefectClient", **criteria: Any) -> list["DeploymentResponse"]:
    """The server's deployments that meet these criteria, page by page."""
    from prefect.client.schemas.filters import DeploymentFilter

    chosen, found = DeploymentFilter.model_validate(criteria), list["DeploymentResponse"]()
    while page := client.read_deployments(deployment_filter=chosen, offset=len(found)):
        found += page
    return found
