"""`huiying chat`."""

import re
import sys
from collections import deque
from collections.abc import Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...chat.query import MAX_HISTORY
from ...settings.llm import local_system
from ...storage.errors import UserError
from .options import ReleaseOption, SystemOption, WorkspaceOption
from .reply import load_bot

if TYPE_CHECKING:
    from ...chat import Bot, Reply

HELP = "/candidates shows or hides the candidates, /reset forgets the conversation, /quit leaves."
SHOWN = 12  # candidates, best first
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a terminal would obey these


def chat(
    candidates: Annotated[
        bool, typer.Option("--candidates", help="Show the candidates under each reply.")
    ] = False,
    system: SystemOption = None,
    release: ReleaseOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Talk to the bot in the terminal."""
    bot = warmed_bot(workspace, release, system)
    print(HELP, file=sys.stderr)
    history: deque[str] = deque(maxlen=MAX_HISTORY)
    for line in filter(None, map(str.strip, typed_lines())):
        # A Chinese input method types 、 or ／ for the slash key.
        match re.sub("^[、／]", "/", line).lower():
            case "/quit" | "/exit":
                break
            case "/reset":
                history.clear()
            case "/candidates":
                candidates = not candidates
            case command if re.fullmatch("/[a-z]+", command):
                print(HELP, file=sys.stderr)
            case _:
                try:
                    answer = bot.reply(line, list(history), system)
                except UserError as error:
                    print(error, file=sys.stderr)
                    continue
                history += [line, answer.text]
                print(CONTROLS.sub("", answer.text), flush=True)
                if candidates:
                    show_candidates(answer)


def warmed_bot(workspace: Path | None, release: str | None, system: str | None) -> "Bot":
    """With all that the system needs loaded, so that the release's folder may be removed."""
    bot = load_bot(workspace, release)
    system, _ = bot.system(system)
    bot.reply("你好", ["在吗", "在"], local_system(system))
    print(f"Release {bot.release}, system {system}.", file=sys.stderr)
    return bot


def typed_lines() -> Iterator[str]:
    if not sys.stdin.isatty():
        if isinstance(sys.stdin, TextIOWrapper):  # as for stdout, a pipe is UTF-8 in any locale
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
        yield from sys.stdin
        return

    from prompt_toolkit import PromptSession

    session: PromptSession[str] = PromptSession("> ")  # what is typed is kept in memory only
    while True:
        try:
            yield session.prompt()
        except (EOFError, KeyboardInterrupt):
            return


def show_candidates(answer: "Reply") -> None:
    from rich.console import Console
    from rich.table import Table

    ranked = sorted(answer.candidates, key=lambda candidate: -candidate.score)
    won = next((c for c in ranked if (c.text, c.source) == (answer.text, answer.source)), None)
    ranked.sort(key=lambda candidate: candidate is not won)
    table = Table("", "Score", "Source", "Reply", "Context", "Note", box=None)
    for c in ranked[:SHOWN]:
        cells = ("*" if c is won else "", f"{c.score:.3f}", c.source, c.text, c.context, c.note)
        table.add_row(*(CONTROLS.sub("", cell) for cell in cells))
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table)
    more = f" {len(ranked) - SHOWN} more candidates." if len(ranked) > SHOWN else ""
    confidence = "" if answer.confidence is None else f" Confidence {answer.confidence:.2f}."
    console.print(CONTROLS.sub("", answer.why) + confidence + more, style="dim")
