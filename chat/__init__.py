"""Retrieve, generate, rank: `Bot.load(workspace).reply("你在哪过年").text`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..storage.errors import UserError

if TYPE_CHECKING:
    from .bot import Bot
    from .turn import Candidate, Reply

__all__ = ["Bot", "Candidate", "Reply", "UserError"]


def __getattr__(name: str) -> Any:
    """Imported on first use: a cached run needs this package's light modules, but not torch."""
    if name in __all__:
        return getattr(import_module(".bot", __name__), name)
    raise AttributeError(name)
