import os
from pathlib import Path

import pytest
from hypothesis import settings

from huiying.storage.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Keep the developer's own settings and workspace out of every test."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("HUIYING_", "PREFECT_", "WEIBO_")):
            monkeypatch.delenv(name)


@pytest.fixture
def workspace(tmp_path):
    return Workspace.at(tmp_path / "workspace")


@pytest.fixture(scope="session")
def shared():
    """Reference data that cannot be distributed, in a folder beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("no reference data beside the checkout")
    return SHARED
