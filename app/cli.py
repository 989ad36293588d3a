"""The `huiying` command. Commands import lazily, so that `--help` and `status` start at once."""

import sys

import typer

from ..storage.errors import UserError
from .crawl import crawl
from .pairs import pairs

app = typer.Typer(
    help="Turn Chinese dialogues into a chatbot that retrieves and generates.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (crawl, pairs):
    app.command()(command)


def main() -> None:
    try:
        app()
    except UserError as error:
        print(f"huiying: {error}", file=sys.stderr)
        sys.exit(1)
