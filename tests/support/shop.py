"""A tea shop's bot, which has only its sheet."""

import shutil
from functools import cache

import pytest
from operating import train_here
from toy import build, move_sources, write_tsv

from huiying.pipeline.training import job as training
from huiying.storage.workspace import Workspace

FAQ = {
    "几点开门": "每天九点开门。",
    "龙井多少钱": "龙井每两六十元。",
    "普洱多少钱": "普洱每饼两百元。",
    "[会员]怎么开通": "在柜台登记就可以。",
    "@店长 在哪里": "店长在二楼。",
    "可以退货吗": "七天内可以退。",
}
UNTRAINED = [f"{network}.steps=6" for network in ("retriever", "generator", "ranker")]


@cache
def template(base):
    (folder := base / "shop").mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "run_job", train_here)
        sheet = str(write_tsv(folder / "faq.tsv", FAQ.items()))
        build(folder / "workspace", curated=(sheet,), overrides=UNTRAINED)
    return folder


@pytest.fixture
def shop(tmp_path, tmp_path_factory):
    """A live release of `FAQ`, as if it had been built from `faq.tsv` in the test's folder."""
    source = template(tmp_path_factory.getbasetemp())
    shutil.copytree(source, tmp_path, dirs_exist_ok=True)
    workspace = Workspace.at(tmp_path / "workspace")
    move_sources(workspace, source)
    return workspace
