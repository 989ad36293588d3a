"""`huiying status`."""

import json

from ..storage import status as stored
from ..storage.workspace import Workspace
from .options import JsonOption, WorkspaceOption


def status(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Show the last run, the releases and the disk use."""
    report = stored.status(Workspace.at(workspace))
    if as_json:
        print(json.dumps(report, ensure_ascii=False, indent=1))
        return
    print(f"Workspace: {report['workspace']}")
    if run := report["run"]:
        print(f"Last run: {run['state']}, preset {run['preset']}, started {run['started']}")
        for stage in report["stages"]:
            print(f"  {stage['name']:<10} {stage['state']:<7} {stage['seconds']:7.1f} s")
        if run["error"]:
            print(f"  {run['error']}")
    print("Releases:" if report["releases"] else "No release yet. Build one with `huiying run`.")
    for release in report["releases"]:
        mark = "live" if release["id"] == report["live"] else ""
        print(f"  {release['id']}  {release['created']}  {mark:<4}  {release['report'] or ''}")
    if disk := report["disk_bytes"]:
        print("Disk:", ", ".join(f"{name} {size / 1e6:,.1f} MB" for name, size in disk.items()))
