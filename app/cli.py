"""The `huiying` command. Commands import lazily, so that `--help` and `status` start at once."""

import os
import sys
from io import TextIOWrapper

import typer

from ..pipeline.runtime.cores import thread_variables
from ..storage.errors import UserError, disk_error
from .commands.chat import chat
from .commands.check import check
from .commands.compare import compare, queries, ratings
from .commands.crawl import crawl
from .commands.doctor import doctor
from .commands.export import export
from .commands.forget import forget
from .commands.gc import gc
from .commands.init import init
from .commands.missed import missed
from .commands.pairs import pairs
from .commands.promote import promote
from .commands.refresh import refresh
from .commands.reply import reply
from .commands.rollback import rollback
from .commands.run import run
from .commands.serve import serve
from .commands.status import status
from .commands.up import up

app = typer.Typer(
    help="Turn Chinese dialogues into a chatbot that retrieves and generates.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(run, reply, chat, serve, missed, check, status, pairs, export, crawl),
    *(up, refresh, rollback, promote, forget, gc, init, doctor, compare, queries),
):
    app.command()(command)
app.command("experiment", help="Train the baselines too, and compare all systems.")(run)
app.add_typer(ratings, name="ratings")


def main() -> None:
    # Or the hub's client reports on its surroundings with each download.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.update(thread_variables())  # the libraries read them once, on import
    if isinstance(sys.stdout, TextIOWrapper):
        # A pipe or file gets UTF-8 whatever the locale. A terminal keeps its own encoding.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    try:
        app()
    except (UserError, OSError) as error:
        if not (known := error if isinstance(error, UserError) else disk_error(error)):
            raise
        print(f"huiying: {known}", file=sys.stderr)
        sys.exit(1)
