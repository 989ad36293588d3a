"""Make a bot that is already loaded obey `huiying forget`, from the moment its hashes are saved."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from threading import Lock
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeVar

import numpy as np

from ..settings.scrub import scrub_section
from ..settings.section import Section
from ..storage.covered import covered_rows
from ..storage.errors import DamagedError, UserError
from ..storage.forgotten import Forgotten
from ..storage.released_pairs import pair_files
from ..storage.releases import Release, open_release
from ..storage.workspace import Workspace
from .assets import ReleaseAssets
from .corpus import Visible
from .turn import SearchScope


class Watched(Protocol):
    """What this file needs of a `Bot`."""

    assets: ReleaseAssets
    scope: SearchScope
    watch: "Watch | None"
    forgotten_rows: np.ndarray | None  # those of the watch's that have left its scope

    @classmethod
    def of(cls, release: Release) -> Self: ...


B = TypeVar("B", bound=Watched)
P = ParamSpec("P")
T = TypeVar("T")


class Watch:
    """Follows the `forgotten.json` of a release's workspace, at the cost of one stat a look."""

    def __init__(self, workspace: Workspace, release: Release, assets: ReleaseAssets) -> None:
        self.workspace = workspace
        self.folder = release.path
        self.assets = assets
        # Opened now, since `forget` may have deleted the files by the time they are needed.
        self.pairs = [file.path.open("rb") for file in pair_files(release.files)]
        self.hidden: np.ndarray | None = None  # the rows that are forgotten, once there are any
        self.successor: Any = None  # the live release's bot, once this one has lost a file
        self.lock = Lock()
        self.stamp = stamp_of(workspace.forgotten)
        self.obey(Forgotten.read(workspace))

    def __del__(self) -> None:
        with suppress(AttributeError):
            for stream in self.pairs:
                stream.close()

    def look(self) -> None:
        """Catch up with the file. Other threads wait meanwhile, so that none answers too soon."""
        if stamp_of(self.workspace.forgotten) == self.stamp:
            return
        with self.lock:
            if (stamp := stamp_of(self.workspace.forgotten)) != self.stamp:
                with suppress(UserError):  # a damaged file undoes nothing
                    self.obey(Forgotten.read(self.workspace))
                self.stamp = stamp

    def obey(self, latest: Forgotten) -> None:
        """Hide the rows that it covers, and take its text out of the settings."""
        assets = self.assets
        if not latest:
            return
        new = latest.since(assets.forgotten_since)
        if new and not latest.is_absent_from(self.folder.name, assets.forgotten):
            rows = covered_rows(self.pairs, new, is_clean=not assets.rules_off)
            self.hidden = rows if self.hidden is None else rows | self.hidden
        for name, value in list(vars(assets).items()):
            if isinstance(value, Section):
                setattr(assets, name, scrub_section(value, latest))
        assets.forgotten_since = latest


def stamp_of(path: Path) -> tuple[int, int, int] | None:
    """Changes whenever the file is replaced."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def catch_up(bot: Watched) -> None:
    """Take the rows that have been forgotten out of the bot's scope."""
    if not (watch := bot.watch):
        return
    watch.look()
    with watch.lock:
        if watch.hidden is not None and watch.hidden is not bot.forgotten_rows:
            visible = Visible(bot.assets.corpus, bot.scope.visible.rows & ~watch.hidden)
            bot.scope, bot.forgotten_rows = bot.scope._replace(visible=visible), watch.hidden


def obeying(method: Callable[Concatenate[B, P], T]) -> Callable[Concatenate[B, P], T]:
    """Catch up before the method runs.

    A bot loads its files on first use. If `forget` has deleted one, the live release answers.
    """

    @wraps(method)
    def call(bot: B, /, *arguments: P.args, **options: P.kwargs) -> T:
        watch = bot.watch
        if watch and watch.successor:
            return call(watch.successor, *arguments, **options)
        catch_up(bot)
        try:
            return method(bot, *arguments, **options)
        except (DamagedError, FileNotFoundError):
            if not watch or not bot.assets.forgotten_since or Release.exists(watch.folder):
                raise
            watch.successor = bot.of(open_release(watch.workspace))
            return call(watch.successor, *arguments, **options)

    return call
