"""The commands that should answer at once, and whether they import anything heavy."""

from argparse import Namespace
from pathlib import Path

from harness import HUIYING, Line, Row, interleaved, run, timed

HEAVY = {"torch", "prefect"}


def measure(options: Namespace, scratch: Path) -> Row:
    commands = {"--help": [], "status": ["--workspace", options.standard or scratch]}
    notes = []
    for name, flags in commands.items():  # this also warms the page cache
        log = run(HUIYING, name, *flags, environment={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        if "huiying.app.cli" not in imported:
            raise RuntimeError("Python did not list its imports.")
        heavy = " and ".join(sorted(HEAVY & imported)) or "neither torch nor Prefect"
        notes.append(f"`{name}` imports {heavy}.")
    contenders = {
        name: lambda _, name=name: timed(run, HUIYING, name, *commands[name]) for name in commands
    }
    raw = interleaved(contenders, 3 * options.rounds)
    return Row([Line(f"`huiying {name}`", "", "s", raw[name]) for name in commands], notes, raw)
