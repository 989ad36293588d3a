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
from ...storage.workspace import Workspace

VARIABLE = "HUIYING_PREFECT_DATABASE"  # not a setting, since those are saved and logged
SCHEMES = ("postgresql", "postgres", "postgresql+asyncpg")
CONNECT_SECONDS = 5
BUSY_SECONDS = 10


def sqlite_file(workspace: Workspace) -> Path:
    return workspace.prefect / "prefect.db"


def open_sqlite(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)


def compact(path: Path) -> None:
    """Rewrite a SQLite file, since deleted rows stay in its free pages and in its log."""
    with closing(open_sqlite(path)) as database:
        database.execute("VACUUM")
        for _ in range(BUSY_SECONDS):
            if not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                return
            time.sleep(1)
        raise sqlite3.OperationalError("the database stays busy")


def connection_url(workspace: Workspace) -> str:
    """The value of Prefect's own setting. Unset, it would adopt, and prune, another project's."""
    if not (given := os.getenv(VARIABLE, "").strip()):
        return f"sqlite+aiosqlite:///{sqlite_file(workspace)}"
    scheme, _, rest = given.partition("://")
    if scheme.lower() not in SCHEMES or not is_database(f"//{rest}"):
        raise UserError(
            f"{VARIABLE} is not a PostgreSQL address. Write "
            "postgresql://USER:PASSWORD@HOST:5432/DATABASE, with %-escapes for / ? # @ in PASSWORD."
        )
    try:
        execute(f"postgresql://{rest}", [])  # the server would only say that it did not start
    except ConnectionError as error:
        raise UserError(f"{error}. Start it, or mend {VARIABLE}.") from None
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
    """The host and the database of an address, without the password."""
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
