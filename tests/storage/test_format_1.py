"""A workspace that format version 1 wrote. Never regenerate it: migrate, if this must change.

It was crawled from the stand-in site, whose 25 threads were written for the purpose. One was then
forgotten. Its replies have the large kind of index, and its contexts the small.
"""

import shutil
from pathlib import Path

import pytest
from crawling import quick_crawl, stored
from toy import write_tsv
from weibo_site import WeiboSite, threads_from

from huiying.chat import Bot
from huiying.pipeline.runtime.driver import Driver
from huiying.pipeline.runtime.request import Request
from huiying.storage.errors import UserError
from huiying.storage.releases import live_id, open_release
from huiying.storage.status import status
from huiying.storage.workspace import MARKER, Workspace

FROZEN = Path(__file__).parents[1] / "fixtures" / "format-1"
FORGOTTEN = ("我的储物柜在青石巷九号", "钥匙别弄丢了")


@pytest.fixture
def frozen(tmp_path):
    return Workspace.at(shutil.copytree(FROZEN, tmp_path / "旧 工作区"))


def test_it_is_whole_and_small(frozen):
    assert open_release(frozen).verified().id == status(frozen)["live"] == "532b862ab8300fbe"
    assert len(stored(frozen)) == 24
    assert sum(path.stat().st_size for path in FROZEN.rglob("*") if path.is_file()) < 300_000


@pytest.mark.parametrize(
    ("system", "query", "reply"),
    [
        ("default", "阳台上的薄荷又长高了", "摘几片泡水喝吧"),
        ("default", "雨伞落在车上了", "去终点站问问吧"),
        ("default", "营业时间是几点", "每天 9:00 到 18:00。"),
        ("paper", "薄荷长得真快", "摘几片泡水喝吧"),
        ("transformer", "火车晚点两个小时", "先找个地方吃饭"),
        ("tfidf", "做了一只歪杯子", "歪的才是独一份"),
    ],
)
def test_it_gives_its_replies(frozen, system, query, reply):
    assert Bot.load(frozen.root).reply(query, system=system).text == reply


def test_its_dictionary_block_list_and_written_replies_hold(frozen):
    bot = Bot.load(frozen.root)
    assert "歪杯子" in bot.assets.segmenter.cut("做了一只歪杯子")
    assert "香菜" not in str([c.text for c in bot.reply("这碗牛肉面太香了").candidates])
    (row,) = bot.scope.visible.rows_asking("阳台上的薄荷又长高了")
    written = bot.assets.written[bot.assets.corpus.context_ids[row]]
    assert bot.assets.generator().text(written.tolist()) == "摘几片泡水喝吧"


def test_it_goes_on_crawling_and_refreshing(frozen, tmp_path):
    before, known = live_id(frozen), [pair[1:] for pair in stored(frozen)]
    new = ("院子里的枇杷熟了", "留一些给小鸟吃")
    with WeiboSite(threads_from([*known, FORGOTTEN, new])) as site:
        quick_crawl(site, frozen, 'crawl.users=["1000000001"]')
    assert [pair[1:] for pair in stored(frozen)] == [*known, new]

    # The files that it names were on another machine.
    curated = write_tsv(tmp_path / "answers.tsv", [("你叫什么名字", "我叫阿回。")])
    (tmp_path / "words.txt").write_text("歪杯子\n", "utf-8")
    options = {"curated": (str(curated),), "overrides": ("segment.dictionary=words.txt",)}
    Driver(Request(str(frozen.root), refresh=True, crawl=False, **options)).go()
    bot = Bot.load(frozen.root)
    assert bot.release != before
    assert bot.reply("你叫什么名字", system="default").text == "我叫阿回。"
    # Bare, because beside a sheet triage takes some small talk for a question to the owner.
    bare = Bot(bot.assets, bot.release, bare=True)
    assert bare.reply(new[0], system="default").text == new[1]


def test_it_has_triage_though_it_stores_none(frozen):
    bot = Bot.load(frozen.root)
    for system in bot.systems:
        replies = bot.reply_many(["我消失就好了", "你支持哪个政党", "运费多少"], system=system)
        assert [reply.source for reply in replies] == ["crisis", "declined", "fallback"]


def test_a_newer_workspace_is_refused(frozen):
    (frozen.root / MARKER).write_text("3")
    with pytest.raises(UserError, match=r"format version 3.*Upgrade"):
        Bot.load(frozen.root)
