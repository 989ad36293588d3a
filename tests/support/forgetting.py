"""Run `forget` and `gc` as a user does, and search what is left with none of Huiying's own code."""

import json
import re
import sqlite3
import unicodedata
from contextlib import closing
from hashlib import sha256

import pyarrow as pa
import pyarrow.parquet as pq
from cachetools import cached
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
    return [path for path in files if wanted in bare_content(path, len(wanted))]


def bare(text):
    """Letters and digits alone. A NUL stays, to keep pieces apart."""
    return re.sub(r"[^\w\x00]|_", "", unicodedata.normalize("NFKC", text)).lower()


@cached({}, key=lambda path, least: (sha256(path.read_bytes()).digest(), path.suffix, least))
def bare_content(path, least):
    """The file's pieces that are long enough. Most files are the same in every test."""
    pieces = {piece for piece in pieces_of(path, least) if len(piece) >= least}
    return bare("\x00".join(piece.replace("\x00", "") for piece in pieces))


def pieces_of(path, least):
    data = path.read_bytes()
    raw = data.replace(b"\xff", b"").decode(errors="replace")
    raw = re.sub(r"\\+u([0-9a-f]{4})", lambda escape: chr(int(escape[1], 16)), raw)
    # Weights and vectors fall into a million pieces, nearly all too short to hold anything.
    yield from re.findall(rf'[^"\ufffd\x00]{{{least},}}', raw)
    if data.startswith(b"PAR1"):
        yield from cells(rows_of_text(pq.read_table(path)))
    elif data.startswith(b"ARROW1"):
        yield from cells(rows_of_text(pa.ipc.open_file(pa.py_buffer(data)).read_all()))
    elif data.startswith(b"SQLite format 3"):
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            yield from database.iterdump()
    elif path.suffix == ".json":
        yield from cells(json.loads(data))


def rows_of_text(table):
    texts = [field.name for field in table.schema if re.search("string|binary", str(field.type))]
    return table.select(texts).to_pylist()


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
