import io

import pytest
from crawling import quick_crawl, rows
from forgetting import forget, traces_of
from operating import SECRET, files_holding, gated, refresh, rerun, served
from toy import PLACES, write_tsv
from weibo_site import Comment, Thread, WeiboSite

from huiying.chat import Bot
from huiying.chat.networks import Generator
from huiying.pipeline.corpus.preview import preview, scratch_run
from huiying.pipeline.releasing import forget as forgetting
from huiying.pipeline.releasing import rebuild
from huiying.pipeline.releasing.authorship import telling_texts
from huiying.settings import load_settings
from huiying.storage.errors import UserError
from huiying.storage.forgotten import Forgotten
from huiying.storage.releases import live_id, open_release, release_ids

__all__ = ["gated"]

POSTER, COMMENTER = "1000000007", "2000000007"
THREADS = [
    Thread("5100000000000001", "阳台上的茉莉开花了", [Comment("香味一定飘满屋子")], POSTER),
    Thread("5100000000000002", "终于学会了骑自行车", [Comment("下次带你绕湖一圈", COMMENTER)]),
    Thread("5100000000000003", "楼下新开了一家面馆", [Comment("改天一起去尝尝看")]),
]
TARGETS = f"crawl.users=1000000001,{POSTER}"


def test_a_text_leaves_every_file_and_does_not_come_back(gated, tmp_path):
    before, count = open_release(gated), len(served(gated))
    weights = {n: f.digest for n, f in before.files.items() if n.endswith("safetensors")}
    assert files_holding(before.path / "generator", "zhimakaimen")  # a token of its own
    said = forget(gated, "--text", "暗号是 ZhiMaKaiMen").stderr
    assert all(part in said for part in ("1 pairs", "rollback", "untouched", "next training"))
    after = open_release(gated).verified()
    assert release_ids(gated) == [after.id] and len(served(gated)) == count - 1
    assert {name: after.files[name].digest for name in weights} == weights
    assert Bot.of(after).reply(SECRET[0]).text
    assert files_holding(gated.root, "zhimakaimen") == files_holding(gated.root, SECRET[0]) == []
    assert "forgotten rows 1" in refresh(gated)["read"].summary
    rerun(gated, until="release")
    assert files_holding(gated.root, "zhimakaimen") == []
    assert SECRET[1] in (tmp_path / "corpus.tsv").read_text("utf-8")
    with scratch_run(gated, load_settings(), [], []) as run:
        preview(run, "raw", printed := io.StringIO())
    assert "zhimakaimen" not in printed.getvalue()


def test_a_sheet_loses_a_forgotten_row_and_outlives_its_corpus(gated, tmp_path):
    sheet = [("店长是谁", "店长叫欧阳震岳"), ("你们几点营业", "九点开门")]
    refresh(gated, curated=(str(write_tsv(tmp_path / "faq.tsv", sheet)),))
    held, index = Bot.load(gated.root), open_release(gated).files["index/replies.npy"].digest
    assert held.reply(sheet[0][0]).text == sheet[0][1]
    forget(gated, "--text", "欧阳震岳")
    assert traces_of("欧阳震岳", gated.root) == []
    assert open_release(gated).files["index/replies.npy"].digest == index
    for bot in (held, Bot.load(gated.root)):
        assert [reply.source == "curated" for reply in bot.reply_many([*dict(sheet)])] == [0, 1]
    forget(gated, *(word for text in (*PLACES, SECRET[1]) for word in ("--text", text)))
    assert [row["response"] for row in served(gated)] == ["九点开门"]
    assert Bot.load(gated.root).reply(sheet[1][0]).text == "九点开门"


@pytest.mark.parametrize(
    "options, gone",
    [
        (["--post", "https://weibo.com/1000000001/5100000000000003"], 2),
        (["--author", f"weibo.com/u/{POSTER}"], 0),
        (["--author", COMMENTER], 1),
        (["--text", "学会了骑自行车"], 1),
    ],
)
def test_crawled_pairs_go_and_a_new_crawl_passes_them_over(gated, monkeypatch, options, gone):
    reply = THREADS[gone].comments[0].text
    others = sorted(thread.id for thread in THREADS if thread is not THREADS[gone])
    with WeiboSite(THREADS) as site:
        quick_crawl(site, gated, TARGETS)
        refresh(gated)
        assert reply in [row["response"] for row in served(gated)]
        held = Bot.load(gated.root)
        assert held.reply(THREADS[gone].text).text == reply
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(forgetting, "plan", lambda *given: 1 / 0)  # cut short at its start
            forget(gated, "--yes", *options)
        assert held.reply(THREADS[gone].text).text != reply
        forget(gated)
        assert files_holding(gated.root, reply) == []
        for path in gated.crawl.glob("frontier.sqlite*"):
            path.unlink()  # so that every post is looked at again
        report = quick_crawl(site, gated, TARGETS)
    assert sum(target["skipped"].get("forgotten", 0) for target in report["targets"]) == 1
    assert sorted(row["thread_id"] for row in rows(gated)) == others
    assert files_holding(gated.root, reply) == []
    if "--text" not in options:  # a generator that has learned the reply by heart
        beam = [reply, "改天再说吧"]
        monkeypatch.setattr(Generator, "generate", lambda self, texts, width: [beam] * len(texts))
        assert Bot.load(gated.root).reply("你好", system="transformer").text == beam[1]


@pytest.mark.parametrize("answer", ["n", ""])
def test_nothing_goes_without_a_yes(gated, answer):
    live = live_id(gated)
    with pytest.raises(UserError, match="Nothing was forgotten"):
        forget(gated, "--text", SECRET[1], answer=answer)
    assert live_id(gated) == live and not (gated.root / "forgotten.json").exists()


def test_a_forget_that_was_cut_short_is_finished_before_any_run(gated, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(rebuild, "assemble", lambda *given: 1 / 0)
        forget(gated, "--text", SECRET[1])
    with pytest.raises(UserError, match="cut short"):
        refresh(gated)
    forget(gated)
    assert files_holding(gated.root, SECRET[1]) == []


def test_only_what_nobody_else_wrote_is_forgotten_with_its_author():
    def row(thread, author, context, response):
        return {
            "thread_id": thread,
            "author_hash": author,
            "context": context,
            "response": response,
        }

    own, common = "我家阳台的茉莉开了", "祝你天天都有好心情"
    rows = [
        row("1", "gone", "今天有什么好事", own),
        row("1", "other", own, "一定很香"),
        row("2", "gone", "明天考试", common),
        row("3", "other", "我过生日", common),
    ]
    assert telling_texts(Forgotten().adding(authors=["gone"]), lambda: rows) == [own]
