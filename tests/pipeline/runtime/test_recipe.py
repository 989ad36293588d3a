import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest
from toy import edit_module

from huiying.pipeline.runtime.recipe import Recipe, data_files, read_module, source_file

ROOT = Path(__file__).parents[3]
SOURCES = [
    path
    for folder in ("chat", "crawler", "models", "pipeline", "storage", "text")
    for path in (ROOT / folder).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
]


def test_each_part_of_a_recipe_changes_the_key():
    recipes = [
        Recipe("clean"),
        Recipe("split"),
        Recipe("clean", ["x"]),
        Recipe("clean", settings=["x"]),
        Recipe("clean", modules=["huiying.text.terms"]),
    ]
    assert len({recipe.key for recipe in recipes}) == len(recipes)
    assert Recipe("clean", {"a": 1, "b": 2}).key == Recipe("clean", {"b": 2, "a": 1}).key


@pytest.mark.parametrize(("module", "reruns"), [("models.packing", True), ("text.noise", False)])
def test_a_key_follows_imports_all_the_way(monkeypatch, module, reruns):
    before = Recipe("generator", modules=["huiying.models.train"]).key
    edit_module(monkeypatch, f"huiying.{module}")
    assert (Recipe("generator", modules=["huiying.models.train"]).key != before) == reruns


def test_the_imports_found_are_those_that_python_parses():
    for path in (path for path in SOURCES if path.suffix == ".py"):
        names = ["huiying", *path.relative_to(ROOT).with_suffix("").parts]
        expected = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level:
                parent = resolve_name("." * node.level + (node.module or ""), ".".join(names[:-1]))
                children = [f"{parent}.{alias.name}" for alias in node.names]
                expected |= {c if source_file(c).exists() else parent for c in children}
        assert set(read_module(".".join(names).removesuffix(".__init__")).imports) == expected, path


def test_every_data_file_is_in_some_module_s_digest():
    modules = [path for path in SOURCES if path.suffix == ".py"]
    named = {file for path in modules for file in data_files(path.parent, path.read_text("utf-8"))}
    assert named == set(SOURCES) - set(modules)
