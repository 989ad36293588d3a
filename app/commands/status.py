"""`huiying status`."""

import json
import textwrap

from ...storage import status as stored
from ...storage.experiments import headline
from ...storage.forgotten import UNFINISHED
from ...storage.workspace import Workspace
from .options import JsonOption, WorkspaceOption


def status(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Show the last run, the releases, the experiments and the disk use."""
    report = stored.status(Workspace.at(workspace))
    if as_json:
        print(json.dumps(report, ensure_ascii=False, indent=1))
        return
    if report["forgetting"]:
        print(UNFINISHED)
    print(f"Workspace: {report['workspace']}")
    if run := report["run"]:
        kind = run.get("kind", "run")
        preset = f", preset {run['preset']}" if run["preset"] else ""
        print(f"Last {kind}: {run['state']}{preset}, started {run['started']}")
        if run.get("device"):
            print(f"  {run['device']}")
        for stage in report["stages"]:
            summary = stage.get("summary", "").replace("\n", "\n" + " " * 34)
            line = f"  {stage['name']:<10} {stage['state']:<9} {stage['seconds']:7.1f} s  {summary}"
            print(line.rstrip())
        if ending := run["error"] or run.get("summary"):
            print(textwrap.indent(ending, "  "))
    print("Releases:" if report["releases"] else "No release yet. Build one with `huiying run`.")
    for release in report["releases"]:
        mark = next((role for role in ("live", "previous") if report[role] == release["id"]), "")
        print(f"  {release['id']}  {release['created']}  {mark:<8}  {release['report'] or ''}")
    if report["experiments"]:
        print("Experiments:")
    for experiment in report["experiments"]:
        print(f"  {headline(experiment)}\n    {experiment['created']}  {experiment['path']}")
    if disk := report["disk_bytes"]:
        print("Disk:", ", ".join(f"{name} {size / 1e6:,.1f} MB" for name, size in disk.items()))
