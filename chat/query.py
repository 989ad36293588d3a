"""What counts as a query. Nothing heavy is imported, so a bad one is refused at once."""

from collections.abc import Sequence

from ..storage.errors import UserError

MAX_QUERY = 5000
MAX_HISTORY = 20  # turns; earlier ones are forgotten


def recent(history: Sequence[str]) -> list[str]:
    """The turns that the bot reads, each cut to the length of a query."""
    return [turn[:MAX_QUERY].encode(errors="replace").decode() for turn in history[-MAX_HISTORY:]]


def checked_query(text: str) -> str:
    if len(text) > MAX_QUERY:
        raise UserError(
            f"The query has {len(text):,} characters, and the limit is {MAX_QUERY:,}. Shorten it."
        )
    if not text.strip():
        raise UserError("The query is empty. Give some text, such as 你好.")
    return text.encode(errors="replace").decode()  # half a surrogate pair could not be printed
