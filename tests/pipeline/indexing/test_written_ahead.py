"""A release that serves `paper` holds the generator's replies to its own contexts."""

from forgetting import forget
from toy import build, toy_pairs, write_tsv

from huiying.chat import Bot
from huiying.chat.networks import Generator

PAPER = ("chat.system=paper",)
QUERIES = [f"{context}好不好" for context, _ in toy_pairs(2420)[-40:]]


def said(bot):
    return [[c.text for c in reply.candidates] for reply in bot.reply_many(QUERIES)]


def assert_the_same_as_cold(folder):
    served, cold = Bot.load(folder), Bot.load(folder)
    cold.assets.written = None
    assert len(served.assets.written) == served.assets.corpus.context_ids.max() + 1
    assert said(served) == said(cold)


def test_they_are_what_the_generator_would_write(copied, monkeypatch):
    release = build(copied.root, overrides=PAPER, until="release")["release"].path
    assert_the_same_as_cold(release)
    asked, generate = [], Generator.generate
    monkeypatch.setattr(Generator, "generate", lambda *a: asked.extend(a[1]) or generate(*a))
    reply = Bot.load(release).reply(QUERIES[0])
    assert len(asked) == 1 and len(reply.candidates) == 11


def test_a_refresh_writes_them_for_new_contexts_and_obeys_the_block_list(copied, tmp_path):
    build(copied.root, overrides=PAPER)
    word = Bot.load(copied.root).reply(QUERIES[0]).candidates[-1].words[-1]
    write_tsv(tmp_path / "corpus.tsv", toy_pairs(2420)[::-1])
    blocking = (*PAPER, f'chat.block_words=["{word}"]')
    release = build(copied.root, overrides=blocking, refresh=True, until="release")["release"].path
    assert_the_same_as_cold(release)
    assert word not in str(said(Bot.load(release)))


def test_a_release_that_serves_default_is_spared_the_work(trained):
    assert Bot.load(trained.root).assets.written is None


def test_forget_leaves_none_of_them(copied):
    build(copied.root, overrides=PAPER)
    assert Bot.load(copied.root).assets.written is not None
    forget(copied, "--text", "毛肚")
    assert not list(copied.root.rglob("written-*"))
