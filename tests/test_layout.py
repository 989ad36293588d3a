import ast
import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BASE = {"settings", "storage", "text"}
MAY_IMPORT = {
    "app": BASE | {"flows", "pipeline", "crawler", "chat"},
    "flows": BASE | {"pipeline"},
    "pipeline": BASE | {"chat", "crawler", "models"},
    "crawler": BASE,
    "chat": BASE | {"models"},
    "settings": {"storage"},
    "storage": {"text"},
    "text": set(),
    "models": set(),
}


def imports(folder):
    """The project's other folders that this one imports, and the libraries."""
    folders, libraries = set(), set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                libraries |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                libraries.add(node.module.split(".")[0])
            elif isinstance(node, ast.ImportFrom) and node.level == len(
                path.relative_to(ROOT).parts
            ):
                folders.add(node.module.split(".")[0])
    return folders - {folder}, libraries


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_point_one_way(folder):
    folders, libraries = imports(folder)
    assert folders <= MAY_IMPORT[folder]
    assert ("prefect" in libraries) == (folder == "flows")


def test_pipeline_keeps_its_files_in_rooms():
    assert len(list((ROOT / "pipeline").glob("*.py"))) <= 6


def test_the_networks_run_on_a_bare_host():
    assert imports("models")[1] - sys.stdlib_module_names == {"numpy", "safetensors", "torch"}


def files_imported_by(path):
    """Every relative import counts, even inside a function or under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            origin = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                places = origin / f"{alias.name}.py", origin / alias.name / "__init__.py"
                places += origin / "__init__.py", origin.with_suffix(".py")
                yield next(filter(Path.is_file, places))


def source_files():
    return [path for folder in MAY_IMPORT for path in (ROOT / folder).rglob("*.py")]


def test_no_files_import_each_other_in_a_circle():
    graph = {path: set(files_imported_by(path)) for path in source_files()}
    assert ROOT / "chat/search/shortlists.py" in graph[ROOT / "chat/search/dense.py"]
    TopologicalSorter(graph).prepare()  # its error names the circle


def test_torchs_unofficial_names_stay_in_one_file():
    unofficial = re.compile(r"\btorch\.(\w+\.)*(_[A-Za-z]|ops\.)")
    users = [path for path in source_files() if unofficial.search(path.read_text("utf-8"))]
    assert users == [ROOT / "models/int8.py"]
