"""What `gc` removes: stage outputs and releases that nothing needs any more."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from . import cache
from .files import read_json_or, size_of, write_json
from .releases import Pointer, in_use
from .workspace import Workspace

USED = "used.json"
GATE_ANSWERS = 4  # two releases', for a refresh and for a full run


def note_used(workspace: Workspace, kind: str, folders: Iterable[Path], whole: bool) -> None:
    """Remember the outputs of the last whole run of each kind, and of an unfinished one since."""
    used = read_json_or(workspace.root / USED, {})
    used.pop(f"unfinished {kind}", None)
    names = sorted({folder.relative_to(workspace.root).as_posix() for folder in folders})
    write_json(workspace.root / USED, used | {kind if whole else f"unfinished {kind}": names})


def collect(
    workspace: Workspace, keep_releases: int, whole_cache: bool = False, dry: bool = False
) -> dict[Path, int]:
    """Remove what is not needed, and return the size of each. The caller is the one writer."""
    recorded = {} if whole_cache else read_json_or(workspace.root / USED, {})
    used = {workspace.root / name for names in recorded.values() for name in names}
    with workspace.switching():
        pointer = Pointer.read(workspace)
        whole = [one for one in pointer.earlier if cache.find(workspace.releases / one)]
        earlier = whole[1 - keep_releases :]
        kept = {pointer.live, *earlier}
        kept |= {f.name for f in workspace.releases.glob("*/") if f in used or in_use(f)}
        unused = [path for path in workspace.releases.glob("*") if not belongs_to(path, kept)]
        for stage in workspace.stages.glob("*/"):
            needed = used if whole_cache else used | useful(stage)
            unused += [path for path in stage.iterdir() if path not in needed]
        sizes = {path: size_of(path) for path in sorted(unused)}
        if not dry:
            for path in sizes:
                cache.remove(path)
            if earlier != pointer.earlier:
                replace(pointer, earlier=earlier).write(workspace)
    return sizes


def belongs_to(path: Path, releases: set[str | None]) -> bool:
    """Whether it is one of these releases, or a file beside one, such as its report."""
    return path.name in releases or (path.is_file() and path.name.partition(".")[0] in releases)


def useful(stage: Path) -> set[Path]:
    """What the next run may want: the gate's latest answers, or a training that it would resume."""
    by_age = sorted(stage.iterdir(), key=lambda path: path.stat().st_mtime)
    if stage.name == "promote":
        return set(by_age[-GATE_ANSWERS:])
    return {path for path in by_age[-1:] if any(path.glob("checkpoint-*.pt"))}


def describe(removed: dict[Path, int], dry: bool = False) -> str:
    if not removed:
        return "Nothing to remove."
    releases = sum(path.parent.name == "releases" and not path.suffix for path in removed)
    outputs = sum(path.parent.name != "releases" for path in removed)
    return (
        f"{'Would free' if dry else 'Freed'} {sum(removed.values()) / 1e6:,.1f} MB "
        f"(releases: {releases}, stage outputs: {outputs})."
    )
