"""The parsers against real replies. Every recorded file is named here."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from crawling import quick_crawl, rows
from weibo_site import Answer

from huiying.crawler import failures, parse
from huiying.crawler.client import read_robots
from huiying.crawler.comments import FloorSearch
from huiying.crawler.failures import CrawlError, Reaction, Reply, accept
from huiying.settings.weibo_ids import post_id


@pytest.fixture
def folder(shared):
    return shared / "weibo" / "recorded"


@pytest.fixture
def reply(folder):
    return lambda name: accept(Reply(200, (folder / name).read_bytes()), name.endswith("html"))


@pytest.fixture
def item(folder):
    return lambda name: json.loads((folder / name).read_bytes())


def test_every_recorded_file_is_tested(folder):
    source = Path(__file__).read_text(encoding="utf-8")
    names = [path.name for path in folder.iterdir() if path.suffix != ".md"]
    assert names and [name for name in names if f'"{name}"' not in source] == []


@pytest.mark.parametrize(
    ("name", "skips", "in_order", "cursor", "limited"),
    [
        ("mymblog_no_cursor.json", ["no_text", "repost"], [True, True], "", False),
        ("mymblog_with_cursor.json", ["", ""], [True, True], "5000000000000200", False),
        ("mymblog_pinned_and_ad.json", ["advert", "", "repost"], [False, False, True], "", True),
        ("mymblog_end.json", [], [], "", False),
    ],
)
def test_timelines(reply, name, skips, in_order, cursor, limited):
    page = parse.timeline(reply(name))
    assert [post.skip for post in page.items] == skips
    assert [post.in_order for post in page.items] == in_order
    assert (page.cursor, page.limited) == (cursor, limited)


def test_posts(reply, item):
    raw = reply("show_public.json")
    post = parse.post(raw)
    assert post.created == datetime(2026, 5, 13, 16, 5, 30, tzinfo=UTC).timestamp()
    assert (post.skip, post.comments, post.long) == ("", 160, False)
    assert post.text == raw["text_raw"].rstrip(" \u200b") != raw["text_raw"]
    assert post_id(raw["mblogid"]) == post.id == raw["idstr"]

    private = parse.post(reply("show_private_long.json"))
    assert (private.skip, private.long, private.cut) == ("not_public", True, False)
    assert "@用户 [微笑]" in private.text

    repost = item("item_repost_of_deleted.json")
    assert parse.post(repost).skip == "repost"
    deleted = parse.post(repost["retweeted_status"])
    assert (deleted.skip, deleted.text) == ("deleted", "")


def test_long_text(reply, item):
    post = parse.post(item("item_post_truncated.json"))
    whole = parse.long_text(reply("longtext.json"))
    assert post.long and post.cut
    assert whole.startswith(post.text) and len(whole) > len(post.text)
    assert parse.long_text(reply("longtext_empty.json")) == ""


def test_hot_feed_and_search(reply):
    feed = parse.hot_feed(reply("hottimeline.json"))
    assert [(post.comments, post.long) for post in feed.items] == [
        (157, True),
        (11607, False),
        (20, False),
    ]
    page = parse.search(reply("search_page_2018.html"))
    assert page == ({"5000000000000602": 11, "5000000000000601": 34}, 50)


@pytest.mark.parametrize(
    ("name", "floors", "more", "ended", "found"),
    [
        ("comments_hot_page1.json", [39, 36, 40], True, "", []),
        ("comments_hot_page2.json", [30, 38, 1, 10], True, "found", [1]),
        ("comments_hot_page3_end.json", [7, 4], False, "end_of_list", [4]),
        ("comments_single_page.json", [1, 2, 3], False, "found", [1]),
        ("comments_firewall.json", [4, 1, 5], False, "found", [1]),
        ("comments_curated.json", [79], False, "comments_hidden", []),
        ("comments_empty_with_cursor.json", [], True, "", []),
    ],
)
def test_comment_pages(reply, name, floors, more, ended, found):
    page = parse.comments(reply(name))
    assert ([one.floor for one in page.items], bool(page.cursor)) == (floors, more)
    search = FloorSearch("1", wanted=1, page_budget=10)
    search.add(page)
    assert (search.ended, [one.floor for one in search.result()[0]]) == (ended, found)


def test_floor_1_is_found_on_the_second_page(site, workspace, item):
    first, second = item("comments_hot_page1.json"), item("comments_hot_page2.json")
    site.fail(f"max_id={first['max_id']}", Answer(body=second))
    site.fail("buildComments", Answer(body=first))
    quick_crawl(site, workspace, f"crawl.posts={site.threads[0].id}")
    (row,) = rows(workspace)
    assert (row["response"], row["found"]) == (second["data"][2]["text_raw"], "floor_1")
    assert len(site.requests("buildComments")) == 2


def test_the_bot_is_passed_over(item):
    page = item("comments_single_page.json")
    page["data"][0] = item("item_comment_bot.json")
    search = FloorSearch("1", wanted=1, page_budget=10)
    search.add(parse.comments(page))
    (comment,), found = search.result()
    assert (comment.floor, found) == (2, "first_usable")


@pytest.mark.parametrize(
    ("name", "status", "reaction", "cause"),
    [
        ("error_login_redirect.json", 200, Reaction.STOP, failures.NOT_LOGGED_IN),
        ("error_403_login.json", 403, Reaction.STOP, failures.NOT_LOGGED_IN),
        ("visitor_wall.html", 200, Reaction.STOP, failures.NOT_LOGGED_IN),
        ("error_403_forbidden.json", 403, Reaction.STOP, failures.HEADERS_REFUSED),
        ("error_captcha_mobile.json", 200, Reaction.STOP, failures.CAPTCHA),
        ("error_post_missing.json", 200, Reaction.SKIP, "deleted"),
        ("error_no_permission.json", 200, Reaction.SKIP, "no_permission"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_errors(folder, name, status, reaction, cause):
    with pytest.raises(CrawlError) as caught:
        accept(Reply(status, (folder / name).read_bytes()))
    assert (caught.value.reaction, str(caught.value)) == (reaction, cause)


def test_the_visitor_wall_is_no_robots_file(folder):
    with pytest.raises(CrawlError):
        read_robots(Reply(200, (folder / "visitor_wall.html").read_bytes()))
