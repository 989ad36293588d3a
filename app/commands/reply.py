"""`huiying reply`."""

import gc
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...chat.query import checked_query
from ...storage.errors import UserError
from ...storage.releases import open_release
from ...storage.workspace import Workspace
from .options import JsonOption, ReleaseOption, SystemOption, WorkspaceOption

if TYPE_CHECKING:
    from ...chat import Bot

CHUNK = 1024  # queries answered before their replies are printed


def reply(
    text: Annotated[str | None, typer.Argument(help="The query.")] = None,
    file: Annotated[
        Path | None, typer.Option(help="A file with a query on each line; - for stdin.")
    ] = None,
    system: SystemOption = None,
    release: ReleaseOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Print one reply for each query."""
    if (text is None) == (file is None):
        raise UserError("Give a query or --file, one of the two: huiying reply 你好")
    queries = read_queries(file) if file else [checked_query(text or "")]
    bot = load_bot(workspace, release)
    for start in range(0, len(queries), CHUNK):
        for answer in bot.reply_many(queries[start : start + CHUNK], system=system):
            if as_json:
                print(json.dumps(answer.as_json(), ensure_ascii=False))
            else:  # a file's replies stay one to a line
                print(" ".join(answer.text.splitlines()) if file else answer.text)


def load_bot(workspace: Path | None, release: str | None) -> "Bot":
    opened = open_release(Workspace.at(workspace), release)  # a mistake is reported at once
    # Importing torch makes many objects that last. The collector would scan them over and over,
    # and once more at exit.
    gc.disable()
    try:
        from ...chat import Bot

        return Bot.of(opened).with_llm()
    finally:
        gc.freeze()
        gc.enable()


def read_queries(file: Path) -> list[str]:
    from ...text.encoding import text_lines

    try:
        lines = text_lines(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes())
    except OSError as error:
        raise UserError(f"{file} cannot be read: {error.strerror}. Check the path.") from None
    except ValueError:
        raise UserError(f"{file} is not text. Save it as UTF-8, a query on each line.") from None
    queries = []
    for number, line in enumerate(lines, start=1):
        try:
            queries += [checked_query(line)] if line.strip() else []
        except UserError as error:
            raise UserError(f"{file}, line {number}: {error}") from None
    if not queries:
        raise UserError(f"{file} holds no query. Put one on each line.")
    return queries
