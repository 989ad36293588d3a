import gc
import os
from contextlib import redirect_stdout
from functools import cache, lru_cache
from pathlib import Path

import pytest
from hypothesis import settings
from toy import build, copy_of, toy_pairs, write_tsv

from huiying.chat.triage import fitting
from huiying.pipeline.training import job
from huiying.storage.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ["OMP_NUM_THREADS"] = "1"  # tiny networks gain nothing from more
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # for the tests that ask for more
gc.set_threshold(50_000)  # importing the libraries makes many objects, and no garbage

SHARED = Path(__file__).parents[2] / "shared"


def pytest_collection_modifyitems(items):
    """The longest file starts first, or one worker would be left with it at the end."""
    items.sort(key=lambda item: item.path.name != "test_up.py")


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


@pytest.fixture(scope="session", autouse=True)
def trained_in_this_process():
    """Starting a process takes longer than toy networks train. Commands still start one."""

    def train(stage, folder, run):
        from huiying.models.train import Trainer

        with redirect_stdout(None):
            Trainer(folder).run()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(job, "run_job", train)
        yield


@pytest.fixture(scope="session", autouse=True)
def no_wait_for_the_disk():
    """Only a power cut could tell the difference."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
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


def build_trained(folder):
    build(folder / "workspace", write_tsv(folder / "corpus.tsv", toy_pairs(2400)))


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A workspace with a live release of 2,400 toy pairs, in `corpus.tsv` beside it. Read only."""
    folder = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, folder)
        return copy_of(build_trained, tmp_path_factory, folder)


@pytest.fixture
def copied(trained, tmp_path_factory, tmp_path):
    """A copy of `trained` to change, with its own `corpus.tsv` beside it."""
    return copy_of(build_trained, tmp_path_factory, tmp_path)
