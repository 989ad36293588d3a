import ast
import sys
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
