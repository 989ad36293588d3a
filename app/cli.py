"""The `huiying` command. Commands import lazily, so that `--help` and `status` start at once."""

import sys

import typer

from ..storage.errors import UserError
from .crawl import crawl
from .pairs import pairs
from .reply import reply
from .run import run, up
from .status import status

app = typer.Typer(
    help="Turn Chinese dialogues into a chatbot that retrieves and generates.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (run, reply, status, up, pairs, crawl):
    app.command()(command)
app.command("experiment", help="Train the baselines too, and compare all systems.")(run)


def main() -> None:
    try:
        app()
    except UserError as error:
        print(f"huiying: {error}", file=sys.stderr)
        sys.exit(1)
