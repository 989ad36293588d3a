"""The frontier: what a crawl has done and has left to do.

It is in SQLite, so that a kill at any moment loses and doubles nothing. A target's position, in
the column `place`, is whatever JSON its spider needs to go on listing.

A post is in one of five states:
  pending  listed, and not yet fetched
  stored   its pairs are in the outbox or in a shard
  skipped  it gives no pair
  waiting  it gave none yet, but is recent enough to get a comment
  failed   its request failed; tried last, so that one bad post cannot hold up the others
"""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..storage.errors import UserError
from ..storage.workspace import Workspace
from . import shards

FILE = "frontier.sqlite"
VERSION = 2  # of the format, as SQLite's `user_version`. Format 1 left that at 0.
SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS targets (target TEXT PRIMARY KEY, place TEXT, started REAL);
CREATE TABLE IF NOT EXISTS posts (
    id TEXT PRIMARY KEY, target TEXT, state TEXT, reason TEXT,
    created INTEGER, checked REAL, page_budget INTEGER
);
CREATE INDEX IF NOT EXISTS posts_by_state ON posts (target, state);
CREATE TABLE IF NOT EXISTS outbox (pair TEXT, shard TEXT);
CREATE TABLE IF NOT EXISTS shards (name TEXT PRIMARY KEY);
"""
# Format 1 ended a walk at another author's old post, and noted nowhere that it had. So every
# timeline, the only kind of position with `walks`, starts afresh. No stored post is fetched again.
FROM_FORMAT_1 = f"""
BEGIN;
UPDATE targets SET place = '{{"may_have_strays": true}}' WHERE instr(place, '"walks"');
PRAGMA user_version = {VERSION};
COMMIT;
"""


@contextmanager
def open_frontier(workspace: Workspace) -> Iterator["Frontier"]:
    """The workspace's frontier, locked against other crawls."""
    path = workspace.crawl / FILE
    workspace.crawl.mkdir(parents=True, exist_ok=True)
    try:
        # The crawler of a killed command outlives the workspace's lock by a moment.
        with (
            FileLock(path.with_suffix(".lock"), timeout=20),
            closing(sqlite3.connect(path)) as database,
        ):
            prepare(database, path)
            yield Frontier(workspace, database)
    except Timeout:
        raise UserError(f"Another crawl is using {path}. Try again when it has ended.") from None
    except sqlite3.OperationalError as error:
        raise UserError(f"Cannot write {path}: {error}. Check the disk, and run again.") from None
    except sqlite3.DatabaseError as error:
        raise UserError(
            f"{path} is damaged: {error}. Delete it; the next crawl rebuilds it from the shards."
        ) from None


def prepare(database: sqlite3.Connection, path: Path) -> None:
    """Create the tables, or bring those of an earlier format up to date."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise UserError(f"{path} was written by a newer Huiying. Upgrade Huiying.")
    database.executescript(SETUP)
    if version < VERSION:
        database.executescript(FROM_FORMAT_1)


class Frontier:
    """Each target's position, each post's state, and the outbox of pairs not yet in a shard."""

    def __init__(self, workspace: Workspace, database: sqlite3.Connection) -> None:
        self.workspace = workspace
        self.db = database

    def column(self, query: str, *values: Any) -> list[Any]:
        """The first column of a query's rows."""
        return [row[0] for row in self.db.execute(query, values)]

    def started(self, target: str) -> float:
        """When the target was last crawled, or 0."""
        return max(self.column("SELECT started FROM targets WHERE target = ?", target), default=0)

    def begin(self, target: str, page_budget: int) -> dict[str, Any]:
        """Note that the target's turn has come, and return the position that it had reached."""
        with self.db:
            self.db.execute(
                "INSERT INTO targets VALUES (?1, '{}', ?2) "
                "ON CONFLICT (target) DO UPDATE SET started = ?2",
                (target, time.time()),
            )
            self.db.execute(
                "UPDATE posts SET state = 'pending' WHERE target = ? AND state = 'skipped' "
                "AND reason = 'too_many_comments' AND page_budget < ?",
                (target, page_budget),
            )
        return json.loads(self.column("SELECT place FROM targets WHERE target = ?", target)[0])

    def advance(
        self, target: str, position: dict[str, Any], posts: Iterable[str], began: float, pages: int
    ) -> None:
        """Queue a page's posts and move past the page, in one step.

        An unfinished post goes to the target that listed it last, as the other may be gone.
        """
        with self.db:
            self.db.executemany(
                "INSERT INTO posts (id, target, state) VALUES (?1, ?2, 'pending') "
                "ON CONFLICT (id) DO UPDATE SET target = ?2, "
                "state = iif(state = 'failed', state, 'pending') "
                "WHERE state IN ('pending', 'failed') OR (state = 'waiting' AND checked < ?3) "
                "OR (reason = 'too_many_comments' AND page_budget < ?4)",
                [(post, target, began, pages) for post in posts],
            )
            self.db.execute(
                "UPDATE targets SET place = ? WHERE target = ?", (json.dumps(position), target)
            )

    def possible_strays(self, target: str) -> list[str]:
        """The posts that format 1 stored from this timeline, until it is walked again."""
        return self.column(
            "SELECT id FROM posts JOIN targets USING (target) "
            "WHERE target = ? AND state = 'stored' AND instr(place, 'may_have_strays')",
            target,
        )

    def pending(self, target: str) -> list[str]:
        query = "SELECT id FROM posts WHERE target = ? AND state = 'pending' ORDER BY rowid"
        return self.column(query, target)

    def posts_to_recheck(self, target: str, state: str, before: float) -> list[str]:
        """The target's posts in this state that were last looked at `before`, oldest first."""
        query = "SELECT id FROM posts WHERE target = ? AND state = ? AND checked < ?"
        return self.column(f"{query} ORDER BY checked", target, state, before)

    def newest(self, posts: Iterable[str]) -> int:
        """When the latest of these posts was made, or 0."""
        query = "SELECT created FROM posts WHERE id = ? AND created IS NOT NULL"
        return max((created for post in posts for created in self.column(query, post)), default=0)

    def relist_from(self, target: str, recheck_seconds: float, per_page: int) -> int | None:
        """How far back to list again to see the waiting posts, if that beats a request for each."""
        waiting, oldest = self.db.execute(
            "SELECT count(*), min(max(created, checked - ?)) FROM posts "
            "WHERE target = ? AND state = 'waiting'",
            (recheck_seconds, target),
        ).fetchone()
        query = "SELECT count(*) FROM posts WHERE target = ? AND created >= ?"
        return int(oldest) if waiting * per_page > self.column(query, target, oldest)[0] else None

    def record_outcome(
        self,
        post: str,
        state: str,
        reason: str,
        created: int | None,
        page_budget: int,
        pairs: Sequence[shards.Row] = (),
    ) -> None:
        """Set a post's state and store its pairs, in one transaction."""
        with self.db:
            self.db.execute(
                "UPDATE posts SET state = ?, reason = ?, created = coalesce(?, created), "
                "checked = ?, page_budget = ? WHERE id = ?",
                (state, reason, created, time.time(), page_budget, post),
            )
            self.db.executemany(
                "INSERT INTO outbox (pair) VALUES (?)",
                [(json.dumps(pair, ensure_ascii=False),) for pair in pairs],
            )

    def drop(self, post: str) -> None:
        """Remove a post, so that it counts as new if it is listed again."""
        with self.db:
            self.db.execute("DELETE FROM posts WHERE id = ?", (post,))

    def keep_only(self, target: str, posts: Iterable[str]) -> None:
        """Let go of the target's other posts, so that none of them is fetched again."""
        others = set(self.column("SELECT id FROM posts WHERE target = ?", target)) - set(posts)
        with self.db:
            self.db.executemany(
                "UPDATE posts SET target = NULL WHERE id = ?", [(post,) for post in others]
            )

    def export(self) -> None:
        """Move the outbox into a shard.

        Rows get their shard's name before it is written and go after it is, so a second
        attempt finishes the first one and never repeats it.
        """
        self.adopt_shards()
        self.write_assigned()
        names = self.column("SELECT name FROM shards")
        with self.db:
            self.db.execute("UPDATE outbox SET shard = ?", (shards.next_name(names),))
            self.db.execute("INSERT INTO shards SELECT DISTINCT shard FROM outbox")
        self.write_assigned()
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the log holds copies of the text

    def write_assigned(self) -> None:
        """Write the rows of the outbox that have been given a shard, and then delete them."""
        for name in self.column("SELECT DISTINCT shard FROM outbox WHERE shard IS NOT NULL"):
            rows = self.column("SELECT pair FROM outbox WHERE shard = ? ORDER BY rowid", name)
            shards.write(self.workspace, name, [json.loads(row) for row in rows])
            with self.db:
                self.db.execute("DELETE FROM outbox WHERE shard = ?", (name,))

    def adopt_shards(self) -> None:
        """Mark the posts of unknown shards as stored, which rebuilds a lost database."""
        known = set(self.column("SELECT name FROM shards"))
        for path in self.workspace.crawled_shards():
            if path.name not in known:
                with self.db:
                    self.db.executemany(
                        "INSERT OR REPLACE INTO posts (id, state) VALUES (?, 'stored')",
                        [(post,) for post in shards.posts_in(path)],
                    )
                    self.db.execute("INSERT INTO shards VALUES (?)", (path.name,))
