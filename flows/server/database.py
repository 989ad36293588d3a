"""The database of a workspace's own Prefect server: a SQLite file in it, or PostgreSQL."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from ...storage.errors import UserError
from ...storage.files import read_json_or, write_json
from ...storage.workspace import Workspace

VARIABLE = "HUIYING_PREFECT_DATABASE"  # not a setting, since those are saved and logged
SCHEMES = ("postgresql", "postgres", "postgresql+asyncpg")
CONNECT_SECONDS = 5
# Automations keep copies of the events that they wait on.
QUOTING_TABLES = (
    *("artifact_collection", "artifact", "log", "event_resources", "events", "automation_bucket"),
    *("automation_event_follower", "automation_held_event", "composite_trigger_child_firing"),
)
STATE_TABLES = ("flow_run_state", "task_run_state")
ERASE = (
    *(f"DELETE FROM {table}" for table in QUOTING_TABLES),
    *(f"UPDATE {table} SET message = NULL, data = NULL" for table in STATE_TABLES),
)
# PostgreSQL's planner keeps samples of each column. Short of a superuser, only a change of type
# drops them, and a change to the same type does.
DROP_SAMPLES = """
DO $$ DECLARE c record; BEGIN
  FOR c IN SELECT attrelid::regclass AS owner, attname, format_type(atttypid, atttypmod) AS kind
    FROM pg_attribute WHERE attrelid = ANY('{{{tables}}}'::regclass[])
    AND atttypid = ANY('{{text, varchar, json, jsonb}}'::regtype[])
  LOOP EXECUTE format('ALTER TABLE %s ALTER %I TYPE %s', c.owner, c.attname, c.kind); END LOOP;
END $$
"""


def sqlite_file(workspace: Workspace) -> Path:
    return workspace.prefect / "prefect.db"


def used_file(workspace: Workspace) -> Path:
    """The PostgreSQL databases that have been used, so that `forget` can reach them."""
    return workspace.prefect / "databases.json"


def connection_url(workspace: Workspace) -> str:
    """Always given to the server, which would otherwise adopt, and prune, another project's."""
    if not (given := os.getenv(VARIABLE, "").strip()):
        return f"sqlite+aiosqlite:///{sqlite_file(workspace)}"
    scheme, _, rest = given.partition("://")
    if scheme.lower() not in SCHEMES or not is_database(f"//{rest}"):
        raise UserError(
            f"{VARIABLE} is not a PostgreSQL address. Write "
            "postgresql://USER:PASSWORD@HOST:5432/DATABASE, with %-escapes for / ? # @ in PASSWORD."
        )
    url = f"postgresql://{rest}"
    try:
        execute(url, ["CREATE EXTENSION IF NOT EXISTS pg_trgm"])  # as Prefect's migrations will
    except ConnectionError as error:
        raise UserError(f"{error}. Start it, or mend {VARIABLE}.") from None
    used = read_json_or(used_file(workspace), {})
    write_json(used_file(workspace), used | {place_of(url): url})
    return f"postgresql+asyncpg://{rest.replace('sslmode=', 'ssl=')}"  # SQLAlchemy's name for it


def is_database(url: str) -> bool:
    try:
        parts = urlsplit(url)
        rest = parts.path + parts.query + parts.fragment
        plain = parts.netloc.count("@") < 2 and "@" not in rest and not parts.fragment
        return plain and parts.port != 0 and len(parts.path) > 1
    except ValueError:
        return False


def place_of(url: str) -> str:
    """Without the password."""
    parts = urlsplit(url)
    return parts.netloc.rpartition("@")[2] + parts.path


def execute(url: str, statements: Sequence[str]) -> None:
    import asyncpg

    async def in_turn() -> None:
        connection = await asyncpg.connect(url, timeout=CONNECT_SECONDS)
        try:
            for statement in statements:
                await connection.execute(statement)
        finally:
            await connection.close()

    try:
        asyncio.run(in_turn())
    except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        cause = str(error).partition("\n")[0] or "no answer"
        raise ConnectionError(f"PostgreSQL at {place_of(url)} cannot be used: {cause}") from None


def erase(workspace: Workspace) -> None:
    """Not through the API, whose deleted rows would stay in the database's free pages."""
    if sqlite_file(workspace).exists():
        erase_sqlite(sqlite_file(workspace))
    for url in read_json_or(used_file(workspace), {}).values():
        tables = ", ".join(QUOTING_TABLES + STATE_TABLES)
        samples = DROP_SAMPLES.format(tables=tables)
        execute(url, [*ERASE, samples, f"VACUUM FULL {tables}, pg_statistic"])


def erase_sqlite(path: Path) -> None:
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
        for statement in (*ERASE, "VACUUM"):
            database.execute(statement)
        for _ in range(10):
            if not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                return
            time.sleep(1)
        raise sqlite3.OperationalError("the database stays busy")
