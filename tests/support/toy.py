"""A made-up corpus with a pattern that tiny networks can learn, and quick runs on it."""

import os
import random
import shutil
from itertools import product

from filelock import FileLock

from huiying.pipeline.runtime import recipe
from huiying.pipeline.runtime.driver import Driver
from huiying.pipeline.runtime.request import Request
from huiying.storage.workspace import Workspace

TIMES = ["今天", "明天", "周末", "下午", "晚上", "中午", "下周", "假期", "月底", "早上"]
PEOPLE = ["同事", "同学", "室友", "邻居", "表哥", "姐姐", "老师", "朋友", "舅舅", "队友"]
PLACES = ["北京", "上海", "成都", "杭州", "西安", "青岛", "厦门", "昆明"]
PLANS = {
    "吃火锅": ["记得多点毛肚", "锅底要微辣的"],
    "看电影": ["爆米花买大桶", "选后排的座位"],
    "爬山": ["山顶风很大", "登山鞋别忘带"],
    "游泳": ["泳镜要戴好", "下水前先热身"],
    "买衣服": ["商场正在打折", "试穿了再付钱"],
    "喝咖啡": ["拿铁比较好喝", "少加一些糖"],
}
ENDINGS = ["", "啊", "哦", "呀", "吧", "，真的", "，听我的", "，别忘了"]

TINY = (
    "preset=demo",
    "word2vec.dimensions=16",
    "word2vec.epochs=1",
    "retriever.hidden=12",
    *(
        f"{network}.{setting}"
        for network in ("retriever", "generator", "seq2seq", "ranker")
        for setting in ("steps=60", "warmup_steps=5", "batch_size=32", "learning_rate=0.01")
    ),
    *(f"{network}.width=32" for network in ("generator", "seq2seq", "ranker")),
    *(f"{network}.feed_forward=32" for network in ("generator", "ranker")),
    "ranker.dimensions=16",
)


def toy_pairs(count, seed=0):
    """Distinct contexts, 4,800 at most. A longer list begins with the shorter one."""
    rng = random.Random(seed)
    topics = list(product(TIMES, PEOPLE, PLACES, PLANS))
    rng.shuffle(topics)
    return [
        (
            f"{time}和{person}去{place}{plan}",
            f"到{place}{rng.choice(PLANS[plan])}{rng.choice(ENDINGS)}",
        )
        for time, person, place, plan in topics[:count]
    ]


def write_tsv(path, pairs):
    rows = [("context", "response"), *pairs]
    path.write_text("".join(f"{context}\t{response}\n" for context, response in rows), "utf-8")
    return path


def build(workspace, *corpus, overrides=(), **options):
    """Run the stages without Prefect, and return their results by name."""
    files = tuple(map(str, corpus))
    return Driver(Request(str(workspace), files, overrides=(*TINY, *overrides), **options)).go()


def copy_of(make, tmp_path_factory, folder):
    """The `workspace` that `make` builds in a folder, as if it had been built in this one.

    It is built only once for all of pytest's workers.
    """
    base = tmp_path_factory.getbasetemp()
    template = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / make.__name__
    with FileLock(template.with_suffix(".lock")):
        if not (built := template.with_suffix(".built")).exists():
            template.mkdir(exist_ok=True)
            make(template)
            built.touch()
    shutil.copytree(template, folder, dirs_exist_ok=True)
    move_sources(copy := Workspace.at(folder / "workspace"), template)
    return copy


def move_sources(copy, old_folder):
    """Have a copied workspace name the files beside it, not those beside the original."""
    for record in [copy.root / "sources.json", *copy.releases.glob("*.origin.json")]:
        moved = record.read_text("utf-8").replace(str(old_folder), str(copy.root.parent))
        record.write_text(moved, "utf-8")


def edit_module(monkeypatch, name):
    """Have cache keys see a change in this module's source."""
    read = recipe.read_module
    edited = read(name)._replace(digest="edited")
    monkeypatch.setattr(recipe, "read_module", lambda one: edited if one == name else read(one))
