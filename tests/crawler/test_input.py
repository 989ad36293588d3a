"""What operators type and paste. Nothing here sends a request."""

from datetime import date

import pytest

from huiying.crawler.cookie import read_cookie
from huiying.crawler.endpoints import Endpoints
from huiying.crawler.engine import scrapy_settings
from huiying.pipeline.corpus.crawl import check_targets, crawl
from huiying.pipeline.runtime.run import NotBuiltError, Run
from huiying.settings import load_settings
from huiying.storage.errors import UserError


@pytest.mark.parametrize(
    "text",
    [
        "SUB=abc==; X=1",
        "Cookie: SUB=abc==; X=1\r\n",
        "cookie\nSUB=abc==;\n X=1;",
        "'cookie:SUB=abc==;X=1'",
    ],
)
def test_a_pasted_cookie_is_understood(monkeypatch, text):
    monkeypatch.setenv("WEIBO_COOKIE", text)
    assert read_cookie() == {"SUB": "abc==", "X": "1"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "not set"),
        ("XSRF-TOKEN=secret; SUBP=secret", "no SUB"),
        ("SUB=secret\nrest", "line break"),
        ("SUB=secret…rest", "shortened"),
    ],
)
def test_a_bad_cookie_is_refused_and_not_quoted(monkeypatch, text, cause):
    monkeypatch.setenv("WEIBO_COOKIE", text)
    check_targets(load_settings())
    with pytest.raises(UserError, match=cause) as caught:
        check_targets(load_settings(["crawl.hot=true"]))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("users", "1234567890, https://weibo.com/u/1234567890?tabtype=feed", ("1234567890",)),
        ("users", "weibo.com/1234567890/，m.weibo.cn/profile/1234567890", ("1234567890",)),
        ("users", "https://weibo.com/p/1005051234567890/home", ("1234567890",)),
        ("users", "１２３４５６７８９０", ("1234567890",)),
        ("posts", "z0JH2lOMb,3501756485200075", ("3501756485200075",)),
        ("posts", "https://weibo.com/1234567890/z0JH2lOMb#comment", ("3501756485200075",)),
        ("posts", "https://m.weibo.cn/detail/3501756485200075", ("3501756485200075",)),
        ("keywords", "#春运#,天气 预报", ("#春运#", "天气 预报")),
        ("since", "2026/3/1", date(2026, 3, 1)),
        ("since", "20260301", date(2026, 3, 1)),
    ],
)
def test_targets_are_understood(key, text, value):
    assert getattr(load_settings([f"crawl.{key}={text}"]).crawl, key) == value


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("users=https://weibo.com/n/某人", "no user id"),
        ("users=https://weibo.com/1234567890/z0JH2lOMb", "put it in crawl.posts"),
        ("posts=https://weibo.com/u/1234567890", "put it in crawl.users"),
        ("posts=https://example.invalid/1/z0JH2lOMb", "no post id"),
        ("since=2026-03-02 until=2026-03-01", "swap"),
        ("since=01/03/2026", "year-month-day"),
        ("delay_seconds=1", "5 or more"),
        ("backoff_seconds=1", "60 or more"),
        ("base_url=http://weibo.com", "loopback"),
        ("base_url=http://127.0.0.1.example.invalid", "loopback"),
        ("base_url=http://127.0.0.1@example.invalid", "loopback"),
    ],
)
def test_bad_settings_are_refused(overrides, cause):
    with pytest.raises(UserError, match=cause):
        load_settings([f"crawl.{one}" for one in overrides.split()])


def test_defaults_are_polite_and_closed():
    settings = load_settings().crawl
    assert (settings.delay_seconds, settings.obey_robots) == (5, True)
    scrapy = scrapy_settings(settings)
    assert not scrapy["TELNETCONSOLE_ENABLED"] and not scrapy["REMOTE_CONTROL_ENABLED"]


def test_search_words_stay_words():
    url = Endpoints("https://weibo.com").search("#a&page=9#", 1)
    assert url == "https://s.weibo.com/weibo?q=%23a%26page%3D9%23&scope=ori&page=1"


def test_no_targets_and_dry_runs_do_nothing(site, workspace):
    result = crawl(Run(workspace, load_settings(site.overrides())))
    assert result.path is None and "crawl.users" in result.summary
    with pytest.raises(NotBuiltError):
        crawl(Run(workspace, load_settings([*site.overrides(), "crawl.hot=true"]), dry=True))
    assert not site.log and not workspace.root.exists()
