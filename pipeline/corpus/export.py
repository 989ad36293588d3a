"""Write the cleaned corpus to a file for use elsewhere."""

import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from ...storage.errors import UserError
from ...storage.files import atomic
from ...storage.origins import Origin
from ...storage.releases import live_id
from ...storage.workspace import Workspace
from ..readers.streams import is_url
from ..runtime.run import Run
from .cleaned import CleanedCorpus
from .split import PARTS, SMALL_CORPUS
from .writers import SHEET_ROWS, WRITERS, Writer, write_messages, write_xlsx


def export(run: Run, home: Workspace, target: Path, part: str | None, as_messages: bool) -> str:
    """Write the run's pairs, whole or not at all, and return their counts.

    The run is a scratch one. `home` is the user's workspace, whose files must not be harmed.
    """
    write = writer_for(target, as_messages)
    if part and part not in PARTS:
        raise UserError(f"There is no part '{part}'. Choose one of {', '.join(PARTS)}.")
    check_target(target, run, home)
    corpus = CleanedCorpus(run)
    check_count(corpus, part, write)
    sizes: list[int] = []

    def counted_tables() -> Iterator[pa.Table]:
        for table in corpus.tables(part):
            sizes.append(len(table))
            yield table

    with atomic(target.resolve()) as scratch:
        write(counted_tables(), scratch)
    return f"{corpus.summary()}\nWrote {sum(sizes):,} pairs to {target}."


def writer_for(target: Path, as_messages: bool) -> Writer:
    ending = target.suffix.lower()
    if ending not in WRITERS:
        raise UserError(
            f"Cannot tell what to write to {target}. Name the file to write first, "
            f"and end its name with one of {', '.join(WRITERS)}."
        )
    if as_messages and ending != ".jsonl":
        raise UserError(f"--messages writes JSON lines. Name the file {target.stem}.jsonl.")
    return write_messages if as_messages else WRITERS[ending]


def check_target(target: Path, run: Run, home: Workspace) -> None:
    """Refuse a place that cannot be written, or that holds the corpus itself."""
    real = target.resolve()
    if real.is_relative_to(home.root.resolve()):
        raise UserError(f"{target} is inside the workspace. Name a file outside it.")
    if not real.parent.is_dir():
        raise UserError(f"There is no folder {target.parent}. Make it, or name another file.")
    if not os.access(real.parent, os.W_OK) or (real.exists() and not real.is_file()):
        raise UserError(f"Cannot write a file at {target}. Name another.")
    if not real.exists():
        return
    places = [real, *real.parents, *target.absolute().parents]  # a corpus may be a folder
    for own in filter(Path.exists, own_files(run, home)):
        if any(own.samefile(place) for place in places):
            raise UserError(
                f"{target} is one of the corpus's own files, and would be overwritten. "
                "Name a new file to write."
            )


def own_files(run: Run, home: Workspace) -> list[Path]:
    """The files and folders that this run, the last one or the live release was given."""
    origin = Origin.read(home, live_id(home))
    known = [run.sources, home.saved_sources(), *([origin.sources] if origin else [])]
    names = [name for sources in known for name in (*sources.corpus, *sources.curated)]
    names += filter(None, [run.settings.split.valid, run.settings.split.test])
    return [Path(name).expanduser() for name in names if not is_url(name)]


def check_count(corpus: CleanedCorpus, part: str | None, write: Writer) -> None:
    count = corpus.count(part)
    if not corpus.count():
        raise UserError("Cleaning kept no pairs. See why with `huiying pairs --dropped`.")
    if not count:
        small = part in ("valid", "test") and corpus.count() < SMALL_CORPUS
        why = f": a corpus of under {SMALL_CORPUS:,} pairs holds none out" if small else ""
        raise UserError(f"The part '{part}' has no pairs{why}. Leave out --part.")
    if write is write_xlsx and count > SHEET_ROWS:
        raise UserError(
            f"There are {count:,} pairs, and a sheet holds {SHEET_ROWS:,}. "
            "Export to .jsonl, .csv or .parquet, or choose one --part."
        )
