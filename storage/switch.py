"""Change the live release by hand: `huiying rollback` and `huiying promote`."""

from contextlib import suppress
from dataclasses import replace

from .errors import DamagedError, UserError
from .files import read_json_or, write_json
from .forgotten import check_finished
from .origins import BLOCK_WORDS, CHECKS, KEPT_BY_RUN, Origin
from .releases import Pointer, Release, open_release
from .workspace import Workspace


def rollback(workspace: Workspace) -> str:
    """Go back to the latest earlier release that is still whole, and return its id."""
    with workspace.switching():
        check_finished(workspace)
        pointer = Pointer.read(workspace)
        for at, release_id in reversed(list(enumerate(pointer.earlier))):
            try:
                target = Release.open(workspace.releases / release_id).verified()
            except DamagedError:
                continue
            withdrawn = withdrawing(workspace, pointer, target)
            Pointer(release_id, pointer.earlier[:at], withdrawn).write(workspace)
            restore_choices(workspace, release_id)
            return release_id
    raise UserError(
        "There is no earlier live release to go back to. "
        "`huiying status` lists the releases, and `huiying promote ID` serves any of them."
    )


def override(workspace: Workspace, release_id: str) -> None:
    """Serve a release whatever the gate said. Going to an older one counts as a rollback."""
    with workspace.switching():
        check_finished(workspace)
        target, pointer = open_release(workspace, release_id).verified(), Pointer.read(workspace)
        withdrawn = withdrawing(workspace, pointer, target, only_newer=True)
        replace(pointer.moved_to(release_id), withdrawn=withdrawn).write(workspace)
        restore_choices(workspace, release_id)


def restore_choices(workspace: Workspace, release_id: str) -> None:
    """Have the next `huiying run` read this release's files. Block words and checks stay."""
    if origin := Origin.read(workspace, release_id):
        workspace.save_sources(origin.sources)
        saved = read_json_or(workspace.choices, [])
        own = [choice for choice in saved if choice.startswith((BLOCK_WORDS, CHECKS))]
        kept = [choice for choice in origin.choices if choice.startswith(KEPT_BY_RUN)]
        write_json(workspace.choices, [*kept, *own])


def withdrawing(
    workspace: Workspace, pointer: Pointer, target: Release, only_newer: bool = False
) -> list[str]:
    """What no run may promote, once `target` has replaced the live release."""
    contents = list(pointer.withdrawn)
    with suppress(UserError):  # one that will not open is welcome back when a run has mended it
        live = open_release(workspace)
        if not only_newer or live.created > target.created:
            contents.append(live.content)
    return [content for content in contents if content != target.content]
