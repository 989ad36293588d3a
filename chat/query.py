"""What counts as a query. Nothing heavy is imported, so a bad one is refused at once."""

from collections.abc import Callable, Sequence

from ..storage.errors import UserError
from .wrapping import unwrapped

MAX_QUERY = 5000
MAX_HISTORY = 20  # turns; earlier ones are forgotten


def recent(history: Sequence[str]) -> list[str]:
    """The turns that the bot reads, each unwrapped and cut to the length of a query."""
    return [printable(unwrapped(turn)[:MAX_QUERY]) for turn in history[-MAX_HISTORY:]]


def one_history_each(
    texts: Sequence[str], histories: Sequence[Sequence[str]] | None
) -> list[list[str]]:
    """The recent turns before each text."""
    if histories and len(histories) != len(texts):
        raise ValueError("Give one history for each text.")
    return [*map(recent, histories or [()] * len(texts))]


def checked_query(text: str) -> str:
    """The text, unless it is empty or too long. Wrapping does not count, and goes if it is long."""
    if len(text) > MAX_QUERY and len(text := unwrapped(text)) > MAX_QUERY:
        raise UserError(
            f"The query has {len(text):,} characters, and the limit is {MAX_QUERY:,}. Shorten it."
        )
    if not text.strip():
        raise UserError("The query is empty. Give some text, such as 你好.")
    return printable(text)


def plain_query(text: str, is_verbatim: Callable[[str], bool]) -> str:
    """The checked query without its wrapping, unless that is part of it: `@全体成员 怎么发`."""
    plain = unwrapped(text := checked_query(text))
    return text if plain == text or is_verbatim(text) else plain


def printable(text: str) -> str:
    """The text without any half of a surrogate pair."""
    return text.encode(errors="replace").decode()
