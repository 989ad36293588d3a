import os
import shutil
from functools import cache, lru_cache
from pathlib import Path

import pytest
from hypothesis import settings
from toy import build, move_sources, toy_pairs, write_tsv

from huiying.chat.triage import fitting
from huiying.storage.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ["OMP_NUM_THREADS"] = "1"  # tiny networks gain nothing from more
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # for the tests that ask for more

SHARED = Path(__file__).parents[2] / "shared"


def isolate(monkeypatch, folder):
    """Keep the developer's own settings and workspace out of every test."""
    monkeypatch.chdir(folder)
    for name in list(os.environ):
        if name.startswith(("HUIYING_", "PREFECT_", "WEIBO_")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)


@pytest.fixture(scope="session", autouse=True)
def triage_fitted_once():
    """Fitting triage takes seconds, so builds on characters share one fit for each sheet.

    It is the real fit, with toy contexts in place of each build's own.
    """
    contexts = [context for context, _ in toy_pairs(2400)]
    classifiers, matchers = fitting.fit_classifiers, fitting.fit_matchers

    @cache
    def shared_classifiers(questions, declined):
        return classifiers(fitting.UserTexts(contexts, questions), declined, None)

    def fit_classifiers(user, declined, encoder):
        if encoder:
            return classifiers(user, declined, encoder)
        return shared_classifiers(tuple(user.questions), tuple(declined))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "fit_classifiers", fit_classifiers)
        patch.setattr(fitting, "fit_matchers", lru_cache(2)(matchers))
        yield


@pytest.fixture
def workspace(tmp_path):
    return Workspace.at(tmp_path / "workspace")


@pytest.fixture(scope="session")
def shared():
    """Reference data that cannot be distributed, in a folder beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("no reference data beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A workspace with a live release of 2,400 toy pairs, in `corpus.tsv` beside it. Read only."""
    folder = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, folder)
        build(folder / "workspace", write_tsv(folder / "corpus.tsv", toy_pairs(2400)))
    return Workspace.at(folder / "workspace")


@pytest.fixture
def copied(trained, tmp_path):
    """A copy of `trained` to change, with its own `corpus.tsv` beside it."""
    shutil.copytree(trained.root.parent, tmp_path, dirs_exist_ok=True)
    copy = Workspace.at(tmp_path / "workspace")
    move_sources(copy, trained.root.parent)
    return copy
