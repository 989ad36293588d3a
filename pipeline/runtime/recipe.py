"""Cache keys: a digest of a stage's inputs, its settings and all the code that it imports."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module, metadata
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from ...storage.cache import File
from ...storage.files import file_digest, value_digest

KEY_LENGTH = 16
# These carry a stage's inputs and outputs, and decide nothing in them.
PLUMBING = re.compile(
    r"huiying\.(settings|pipeline\.runtime|storage\.(cache|errors|files|releases|workspace))\b"
)
# Libraries whose upgrade changes words, scores or tokens, and not only the last digit.
VERSIONED = ("jieba", "opencc", "pystopwords", "sacrebleu")
# Imports within Huiying are all relative. Parsing the files instead would slow every cached run.
IMPORT = re.compile(r"^ *from (\.[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@dataclass(frozen=True)
class Recipe:
    """All that decides a stage's output, and so its key."""

    stage: str
    inputs: Any = ()  # digests, in any shape that JSON can hold
    settings: Any = None  # its own section, without paths
    modules: Sequence[str] = ()  # where its work starts: usually `[__name__]`
    resumable: bool = field(default=False, kw_only=True)  # unfinished work is kept for a retry

    @cached_property
    def key(self) -> str:
        code = code_digest(self.modules)
        return value_digest([self.stage, self.inputs, self.settings, code])[:KEY_LENGTH]


def digests(value: Any) -> Any:
    """The value with each file in it as its digest, for a recipe's inputs."""
    if isinstance(value, Mapping):
        return {name: digests(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(digests, value)]
    return value.digest if isinstance(value, File) else value


class Module(NamedTuple):
    digest: str  # of its source, its data files and its libraries' versions
    imports: list[str]


def code_digest(modules: Iterable[str]) -> str:
    return value_digest({name: read_module(name).digest for name in imported_by(modules)})


def imported_by(modules: Iterable[str]) -> set[str]:
    """These modules, and all that they import in turn, even inside a function."""
    found, waiting = set(), list(modules)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += (other for other in read_module(name).imports if not PLUMBING.match(other))
    return found


@cache
def read_module(name: str) -> Module:
    path = source_file(name)
    source = path.read_text(encoding="utf-8")
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    imports = []
    for origin, names in IMPORT.findall(source):
        parent = resolve_name(origin, package)
        children = (f"{parent}.{word}" for word in re.findall(r"\w+", names))
        is_package = source_file(parent).stem == "__init__"
        imports += [c for c in children if is_package and source_file(c).exists()] or [parent]
    versions = [metadata.version(library) for library in VERSIONED if library in source]
    data = [file_digest(file) for file in data_files(path.parent, source)]
    return Module(value_digest([source, data, versions]), imports)


def source_file(name: str) -> Path:
    """Found without importing it, since a cached run must not load torch."""
    _, folder, *rest = name.split(".")
    path = Path(import_module(f"huiying.{folder}").__path__[0], *rest)
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def data_files(folder: Path, source: str) -> Iterator[Path]:
    """The word lists, templates and folders of examples beside a module that it names."""
    for path in sorted(folder.iterdir()):
        is_code = path.suffix == ".py" or (path / "__init__.py").exists()
        if not is_code and (f'"{path.stem}"' in source or f'"{path.name}"' in source):
            yield from filter(Path.is_file, [path, *sorted(path.rglob("*"))])
