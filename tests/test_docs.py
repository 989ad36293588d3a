"""The manual's Python examples, run as they are printed."""

import re
from pathlib import Path

import pytest
from serving import serving

DOCS = Path(__file__).parents[1] / "docs"
ADDRESS = "http://127.0.0.1:8000"
EXAMPLES = {
    f"{page.name}-{at}": code
    for page in sorted(DOCS.glob("*.md"))
    for at, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
}


@pytest.mark.parametrize("name", [name for name in EXAMPLES if "experiments" not in name])
def test_an_example_runs(name, copied, monkeypatch):
    """Those of experiments.md run in the test of a whole experiment."""
    code = EXAMPLES[name]
    if name.startswith("evaluation"):
        copied.pointer.unlink()  # as in a workspace that has only run an experiment
    if "OpenAI" not in code:
        exec(code, {})
        return
    assert ADDRESS in code
    monkeypatch.setenv("no_proxy", "*")
    with serving(copied) as server:
        exec(code.replace(ADDRESS, server.url), {})
