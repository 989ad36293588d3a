"""Experiments' results, each in `experiments/NAME`. They are not cache, so `gc` leaves them."""

import re
import shutil
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path
from typing import Any

from . import written
from .cache import MANIFEST, Output, read_manifest
from .errors import UserError
from .files import read_json_or
from .workspace import Workspace

SUMMARY, REPLIES = "experiment.json", "replies.parquet"
NAME = re.compile(r"\w[\w.-]{0,59}")
RESERVED = ("live", "previous")  # `huiying compare` takes these for releases
QUOTING = ("replies", "report", "examples")  # the stems of the files that quote the corpus


def check_name(name: str) -> None:
    if not NAME.fullmatch(name) or name in RESERVED:
        raise UserError(
            f"'{name:.70}' cannot name an experiment. Use up to 60 letters, digits, dots and "
            "dashes, other than `live` and `previous`."
        )


def keep(workspace: Workspace, name: str, results: Output) -> Path:
    """Copy the results to their name or, if others have it, to NAME-2. Nothing is overwritten."""
    folders = (workspace.experiments / n for n in chain([name], (f"{name}-{n}" for n in count(2))))
    folder = next(folder for folder in folders if is_free_for(folder, results))
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / MANIFEST).exists():  # first, so that `forget` knows even half a copy
        shutil.copyfile(results.path / MANIFEST, folder / MANIFEST)
    for file in sorted(results.digests, key=SUMMARY.__eq__):
        if not (target := folder / file).exists():
            target.parent.mkdir(exist_ok=True)
            shutil.copyfile(results.file(file).checked(), scratch := folder / written.COPYING)
            scratch.replace(target)
    return folder


def is_free_for(folder: Path, results: Output) -> bool:
    """Whether the folder is new, or holds these very results."""
    if manifest := read_manifest(folder):
        return {name: file["xxh128"] for name, file in manifest["files"].items()} == results.digests
    return not folder.exists()


def names(workspace: Workspace) -> list[str]:
    return [f.name for f in written.experiments_in(workspace.root) if (f / SUMMARY).exists()]


def listing(workspace: Workspace) -> list[dict[str, Any]]:
    """Each experiment's summary, oldest first."""
    found = []
    for folder in (workspace.experiments / name for name in names(workspace)):
        made = datetime.fromtimestamp((read_manifest(folder) or {}).get("created", 0), UTC)
        place = {"name": folder.name, "created": made.isoformat(timespec="seconds")}
        found.append(place | {"path": str(folder)} | read_json_or(folder / SUMMARY, {}))
    return sorted(found, key=lambda about: about["created"])


def headline(about: Mapping[str, Any]) -> str:
    """An experiment in a line, from its entry in `listing`."""
    figures = ", ".join(
        f"{title} {figure['value']:.3f}" + (f" ± {figure['sd']:.3f}" if "sd" in figure else "")
        for title, figure in about["figures"].items()
    )
    claims = ", ".join(f"{number} {verdict}" for verdict, number in about["claims"].items())
    seeds = f"seed{'s' * (len(about['seeds']) > 1)} {', '.join(map(str, about['seeds']))}"
    scored = f"{about['system']} on {about['test_pairs']:,} pairs: {figures}. Claims: {claims}"
    return (
        f"{about['name']}: preset {about['preset']}, {seeds}. {scored if figures else 'No scores'}."
    )


def quoting_files(
    workspace: Workspace, quotes: Callable[[Path], bool], unsearchable: bool
) -> list[Path]:
    """The files that `forget` deletes, in that order. Figures and plots stay.

    With `unsearchable`, texts are going that only an id names, so any quotation may be one.
    """
    doomed: list[Path] = []
    for folder in written.experiments_in(workspace.root):
        files = [path for path in written.files_of(folder) if path.stem in QUOTING]
        holding = set(filter(quotes, files))
        if holding or unsearchable:
            doomed += sorted(files, key=holding.__contains__)  # a second attempt needs the evidence
    return doomed
