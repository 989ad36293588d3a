"""What `gc` removes: stage outputs and releases that nothing needs any more."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from . import cache, written
from .files import freed_by, read_json_or, write_json
from .missed import MissedLog
from .releases import Pointer, in_use, kept_path
from .workspace import Workspace

USED = "used.json"
GATE_ANSWERS = 4  # two releases', for a refresh and for a full run


def note_used(workspace: Workspace, kind: str, folders: Iterable[Path], whole: bool) -> None:
    """Remember the outputs of the last whole run of each kind, and of an unfinished one since."""
    used = read_json_or(workspace.root / USED, {})
    used.pop(f"unfinished {kind}", None)
    names = sorted({folder.relative_to(workspace.root).as_posix() for folder in folders})
    write_json(workspace.root / USED, used | {kind if whole else f"unfinished {kind}": names})


def last_used(workspace: Workspace) -> list[set[Path]]:
    """The outputs of each run that `note_used` remembers."""
    runs = read_json_or(workspace.root / USED, {}).values()
    return [{workspace.root / name for name in names} for names in runs]


def collect(
    workspace: Workspace, keep_releases: int, whole_cache: bool = False, dry: bool = False
) -> dict[Path, int]:
    """Remove what is not needed, and return the size of each. The caller is the one writer."""
    root, outputs = workspace.root, written.outputs_in(workspace.root)
    needed = set() if whole_cache else useful(outputs).union(*last_used(workspace))
    with workspace.switching():
        pointer = Pointer.read(workspace)
        whole = [one for one in pointer.earlier if cache.find(workspace.releases / one)]
        earlier = whole[1 - keep_releases :]
        releases = written.releases_in(root)
        kept = {pointer.live, *earlier} | {f.name for f in releases if f in needed or in_use(f)}
        if len(earlier) < keep_releases - 1:
            kept |= unplaced(workspace, releases)
        unused = [path for path in releases if path.name not in kept]
        unused += [path for path in written.release_records_in(root) if id_of(path) not in kept]
        unused += [path for path in outputs if path not in needed] + written.scratch_in(root)
        sizes = freed_by(sorted(unused))
        if not dry:
            for path in sizes:
                written.remove(path)
            if earlier != pointer.earlier:
                replace(pointer, earlier=earlier).write(workspace)
            MissedLog(workspace).prune()
    return sizes


def unplaced(workspace: Workspace, releases: Sequence[Path]) -> set[str]:
    """Releases that are missing from the history only because `live.json` is, or once was, lost."""
    is_lost = not workspace.pointer.exists()
    finished = (folder.name for folder in releases if not folder.suffix)
    return {name for name in finished if is_lost or kept_path(workspace, name).exists()}


def id_of(path: Path) -> str:
    """The release that a file lies beside."""
    return path.name.partition(".")[0]


def useful(outputs: Sequence[Path]) -> set[Path]:
    """What the next run may want: the gate's latest answers, or a training that it would resume."""
    by_age = sorted(outputs, key=lambda path: path.stat().st_mtime)
    answers = [path for path in by_age if path.parent.name == "promote"]
    latest = {path.parent: path for path in by_age}.values()
    return {*answers[-GATE_ANSWERS:], *(p for p in latest if any(p.glob("checkpoint-*.pt")))}


def describe(removed: dict[Path, int], dry: bool = False) -> str:
    if not removed:
        return "Nothing to remove."
    releases = sum(path.parent.name == "releases" and not path.suffix for path in removed)
    outputs = sum(path.parent.parent.name == "stages" for path in removed)
    return (
        f"{'Would free' if dry else 'Freed'} {sum(removed.values()) / 1e6:,.1f} MB "
        f"(releases: {releases}, stage outputs: {outputs})."
    )
