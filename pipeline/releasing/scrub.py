"""Keep forgotten text out of a release, though the user's dictionary and settings still hold it."""

from functools import partial
from pathlib import Path

from ...settings.scrub import scrub_description
from ...storage.cache import File
from ...storage.description import Description
from ...storage.forgotten import Forgotten
from ...text.encoding import text_lines
from ..runtime.recipe import Recipe
from ..runtime.run import Run

DICTIONARY = "dictionary.txt"


def scrubbed(
    run: Run, files: dict[str, File], about: Description
) -> tuple[dict[str, File], Description]:
    """A release's files and description, with no forgotten text in its dictionary or settings."""
    forgotten = Forgotten.read(run.workspace)
    if forgotten and DICTIONARY in files:
        lines = text_lines(files[DICTIONARY].checked().read_bytes())
        kept = [line for line in lines if not forgotten.quoted_in(line)]
        if len(kept) < len(lines):
            output = run.cached(Recipe("segment", [DICTIONARY, kept]), partial(write_lines, kept))
            files = files | {DICTIONARY: output.file(DICTIONARY)}
    return files, scrub_description(about, forgotten)


def write_lines(lines: list[str], folder: Path) -> None:
    (folder / DICTIONARY).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
