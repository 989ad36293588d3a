"""Read files as the read stage does, and give back plain values."""

from pathlib import Path

import pyarrow as pa

from huiying.pipeline.corpus.keys import with_keys
from huiying.pipeline.corpus.named_files import resolve_sources
from huiying.pipeline.corpus.read import read
from huiying.pipeline.readers.sources import find_sources
from huiying.pipeline.runtime.run import Run
from huiying.settings import load_settings
from huiying.settings.read import ReadSettings
from huiying.storage.pairs import PAIR_SCHEMA, Pair, read_pairs
from huiying.storage.workspace import Workspace


def save(name, content, encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return str(path)


def read_source(*names, **settings):
    """The pairs and the report of files that make one source."""
    (source,), _ = find_sources([str(name) for name in names], ReadSettings(**settings))
    return list(source.pairs()), source.report()


def texts(*names, **settings):
    return [pair[:2] for pair in read_source(*names, **settings)[0]]


def read_stage(*corpus, curated=(), overrides=(), workspace=None):
    workspace = workspace or Workspace.at()
    sources = resolve_sources(workspace, corpus, curated)
    return read(Run(workspace, load_settings(overrides), sources))


def stored(result, role="corpus"):
    return [pair for file in result.shards[role] for pair in read_pairs(file.checked())]


def keyed(pairs):
    """Contexts and responses as a table like the clean stage's."""
    return with_keys(pa.Table.from_pylist([Pair(*pair)._asdict() for pair in pairs], PAIR_SCHEMA))
