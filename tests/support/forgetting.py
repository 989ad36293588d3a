"""Run `forget` and `gc` as a user does, and search what is left with none of Huiying's own code."""

import json
import re
import sqlite3
import unicodedata
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
from typer.testing import CliRunner

from huiying.app.cli import app


def huiying(command, folder, *options, answer=""):
    arguments = [command, "--workspace", str(folder), *options]
    return CliRunner().invoke(app, arguments, input=f"{answer}\n", catch_exceptions=False)


def forget(workspace, *options, answer="y"):
    return huiying("forget", workspace.root, *options, answer=answer)


def snapshot(folder):
    """Every file's bytes, by its path in the folder."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def traces_of(text, folder):
    """The files with the text in their bytes or, decoded, in any cell, however it is punctuated."""
    wanted = bare(text)
    files = sorted(path for path in folder.rglob("*") if path.is_file())

    def holds(path):
        # Weights and vectors fall into a million pieces, nearly all too short to hold anything.
        pieces = {piece for piece in pieces_of(path) if len(piece) >= len(wanted)}
        return any(wanted in bare(piece) for piece in pieces)

    return [*filter(holds, files)]


def bare(text):
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text)).lower()


def pieces_of(path):
    data = path.read_bytes()
    raw = data.replace(b"\xff", b"").decode(errors="replace")
    raw = re.sub(r"\\+u([0-9a-f]{4})", lambda escape: chr(int(escape[1], 16)), raw)
    yield from re.split(r'["\ufffd\x00]', raw)
    if data.startswith(b"PAR1"):
        yield from cells(pq.read_table(path).to_pylist())
    elif data.startswith(b"ARROW1"):
        yield from cells(pa.ipc.open_file(pa.py_buffer(data)).read_all().to_pylist())
    elif data.startswith(b"SQLite format 3"):
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            yield from database.iterdump()
    elif path.suffix == ".json":
        yield from cells(json.loads(data))


def cells(value, name=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from cells(inner, key)
    elif isinstance(value, list) and name.endswith("_words"):
        yield "".join(value)
    elif isinstance(value, list):
        for inner in value:
            yield from cells(inner)
    elif isinstance(value, str | bytes):
        yield value if isinstance(value, str) else value.decode(errors="ignore")
