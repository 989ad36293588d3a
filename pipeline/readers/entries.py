"""A crawler's posts or comments in a temporary database, so that joining them takes no memory."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from ...storage.errors import UserError


class Entry(NamedTuple):
    """A post or a comment."""

    id: str
    file: int  # its place among the files that are read together
    number: int
    text: str
    post: str
    parent: str | None  # the comment that it answers; "" if that cannot be found
    name: str  # used to find a reply's parent, and no part of a pair
    author_hash: str


class Entries:
    """Values are stored as JSON, whose escapes carry the broken characters that SQLite refuses."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.sql = database.execute
        self.sql("CREATE TABLE entries (id TEXT UNIQUE, post TEXT, entry TEXT)")
        self.sql("CREATE INDEX by_post ON entries (post)")

    def add(self, entry: Entry) -> bool:
        """False if its id is taken."""
        values = [json.dumps(value) for value in (entry.id, entry.post, entry)]
        return self.sql("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", values).rowcount > 0

    def replace(self, entry: Entry) -> None:
        values = json.dumps(entry), json.dumps(entry.id)
        self.sql("UPDATE entries SET entry = ? WHERE id = ?", values)

    def select(self, clause: str, *values: str) -> Iterator[Entry]:
        rows = self.sql(f"SELECT entry FROM entries {clause}", list(map(json.dumps, values)))
        return (Entry(*json.loads(entry)) for (entry,) in rows)

    def __iter__(self) -> Iterator[Entry]:
        return self.select("ORDER BY rowid")

    def get(self, own: str | None) -> Entry | None:
        return next(self.select("WHERE id = ?", own), None) if own else None

    def under(self, post: str) -> Iterator[Entry]:
        return self.select("WHERE post = ?", post)

    def posts(self) -> Iterator[str]:
        return (json.loads(post) for (post,) in self.sql("SELECT DISTINCT post FROM entries"))


@contextmanager
def entries_on_disk() -> Iterator[Entries]:
    try:
        with closing(sqlite3.connect("")) as database:  # a file with no name, gone once closed
            yield Entries(database)
    except sqlite3.OperationalError as error:
        raise UserError(
            f"A crawler's export could not be joined in the temporary folder ({error}). "
            "Free some space there, or set TMPDIR to another folder."
        ) from None
