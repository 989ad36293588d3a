"""What `huiying status` reports."""

from datetime import UTC, datetime
from typing import Any

from .experiments import listing
from .files import read_json, read_json_or
from .forgotten import Forgotten
from .releases import Pointer, release_ids, report_path
from .workspace import Workspace


def status(workspace: Workspace) -> dict[str, Any]:
    last = read_json_or(workspace.last_run, {})
    stages = last.pop("stages", [])
    if last.get("state") == "running" and not workspace.has_writer():  # it was killed
        last |= {"state": "failed", "error": "Its process was killed. The next run goes on."}
        stages = [row | {"state": "failed"} if row["state"] == "running" else row for row in stages]
    pointer = Pointer.read(workspace)
    return {
        "workspace": str(workspace.root),
        "forgetting": Forgotten.read(workspace).pending,
        "run": last or None,
        "stages": stages,
        "releases": [describe(workspace, release) for release in release_ids(workspace)],
        "live": pointer.live,
        "previous": pointer.earlier[-1] if pointer.earlier else None,
        "experiments": listing(workspace),
        "disk_bytes": workspace.disk_use(),
    }


def describe(workspace: Workspace, release: str) -> dict[str, Any]:
    folder, report = workspace.releases / release, report_path(workspace, release)
    created = datetime.fromtimestamp(read_json(folder / "manifest.json")["created"], UTC)
    return {
        "id": release,
        "created": created.isoformat(timespec="seconds"),
        "path": str(folder),
        "report": str(report) if report.exists() else None,
    }
