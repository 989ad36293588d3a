"""Faults that users of other Weibo crawlers have reported, one test each."""

import sqlite3
import time
from datetime import timedelta

import pytest
from crawling import expected, huiying_crawl, quick_crawl, stored
from weibo_site import NO_RESULT, Answer, Comment, post_json, threads_from

from huiying.crawler.frontier import open_frontier
from huiying.storage.errors import UserError

USER = "crawl.users=1000000001"
WORD = "crawl.keywords=天气"


def test_http_432_is_not_retried_for_ever(site, workspace):
    site.fail("mymblog", Answer(432))
    assert "HTTP 432" in quick_crawl(site, workspace, USER)["failure"]
    assert len(site.requests("mymblog")) == 4


def test_a_captcha_exits_non_zero_and_keeps_the_pairs(site, workspace):
    site.fail("mymblog", Answer(body={"ok": -100, "url": "/captcha"}), after=1)
    done = huiying_crawl(site, workspace, USER)
    assert done.returncode == 1 and "captcha" in done.stderr and "Traceback" not in done.stderr
    assert "user 1000000001: 20 pairs; blocked" in done.stdout
    assert stored(workspace) == expected(site.threads[-20:])


def test_a_reply_that_is_not_json_is_no_crash(site, workspace):
    site.fail("mymblog", Answer(body=b"\xff\xfe<"), times=1)
    assert not quick_crawl(site, workspace, USER)["failure"]
    assert stored(workspace) == expected(site.threads)


def test_each_target_says_why_it_ended(site, workspace):
    site.fail("/weibo?", Answer(418))
    report = quick_crawl(site, workspace, f"{USER},12345", WORD, "crawl.hot=true")
    assert [target["ended"] for target in report["targets"]] == [
        "end of the timeline",
        "nothing visible",
        "blocked",
        "not reached",
    ]


def test_a_crawl_resumes_without_duplicates(site, workspace):
    quick_crawl(site, workspace, USER, "crawl.max_pairs=27")
    assert len(stored(workspace)) == 27
    quick_crawl(site, workspace, USER)
    assert stored(workspace) == expected(site.threads)
    assert len(site.requests("buildComments")) == 45


def test_a_deleted_post_is_no_crash_and_its_notice_no_text(site, workspace):
    notice = {"idstr": "5200000000000000", "user": None, "text_raw": "抱歉，此微博已被删除"}
    posts = [notice, {**notice, "idstr": "5200000000000001", "deleted": "1"}]
    reply = {"ok": 1, "data": {"list": [*posts, post_json(site.threads[0])]}}
    del site.threads[1:]
    site.fail("mymblog", Answer(body=reply), times=1)
    assert quick_crawl(site, workspace, USER)["targets"][0]["skipped"] == {"deleted": 2}
    assert stored(workspace) == expected(site.threads)


def test_an_expired_cookie_leaves_no_long_post_cut_off(site, workspace):
    site.threads[-1].text = "很长" * 200
    site.fail("longtext", Answer(body={"ok": -100, "url": "/login.php"}), times=1)
    assert quick_crawl(site, workspace, USER)["failure"] and not stored(workspace)
    quick_crawl(site, workspace, USER)
    assert stored(workspace) == expected(site.threads)


def test_a_cookie_of_the_wrong_site_fails_at_the_first_refusal(site, workspace):
    done = huiying_crawl(site, workspace, USER, cookie="SUB=of-the-mobile-site")
    assert done.returncode == 1 and "not m.weibo.cn" in done.stderr
    assert [seen.endpoint for seen in site.log] == ["robots.txt", "mymblog"]


def test_old_pinned_posts_do_not_trip_the_date(site, workspace):
    site.threads += threads_from([("旧置顶", "好")] * 2, first=-1000)
    for thread in site.threads[-2:]:
        thread.fields["isTop"] = 1
    quick_crawl(site, workspace, USER, "crawl.since=2025-03-01")
    assert stored(workspace) == expected(site.threads[:-2])


def test_nothing_is_marked_done_when_its_pair_cannot_be_written(site, workspace):
    with open_frontier(workspace) as frontier:
        frontier.db.execute(
            "CREATE TRIGGER full BEFORE INSERT ON outbox BEGIN SELECT raise(ABORT, 'full'); END"
        )
    with pytest.raises(UserError):
        quick_crawl(site, workspace, USER)
    database = sqlite3.connect(workspace.crawl / "frontier.sqlite")
    database.execute("DROP TRIGGER full")
    database.close()
    quick_crawl(site, workspace, USER)
    assert stored(workspace) == expected(site.threads)


def test_dates_do_not_depend_on_the_machines_zone(site, workspace, monkeypatch):
    site.threads = threads_from([("天气", "好")] * 6, apart=timedelta(hours=12))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "PST8")
        time.tzset()
        quick_crawl(site, workspace, WORD, "crawl.since=2025-03-02", "crawl.until=2025-03-02")
    time.tzset()
    assert stored(workspace) == expected(site.threads[2:4])


def test_emoji_are_kept(site, workspace):
    thread = site.threads[0]
    thread.text, thread.comments = "天气[doge]🤔", [Comment("[允悲]😀")]
    thread.fields["text"] = '天气<img alt="[doge]">🤔'
    quick_crawl(site, workspace, f"crawl.posts={thread.id}")
    assert stored(workspace) == expected([thread])


def test_one_empty_page_does_not_end_a_search(site, workspace):
    site.fail("page=2", Answer(body=NO_RESULT))
    assert "Page 2" in quick_crawl(site, workspace, WORD)["failure"]
    assert stored(workspace) == expected(site.threads[:25] + site.threads[35:])


def test_the_comment_cursor_is_echoed_and_may_be_absent(site, workspace):
    first = {"floor_number": 1, "text_raw": "沙发", "user": {"id": 7}}
    site.fail("buildComments", Answer(body={"ok": 1, "data": [], "max_id": 2**60 + 1}), times=1)
    site.fail("buildComments", Answer(body={"ok": 1, "data": [first]}))
    quick_crawl(site, workspace, f"crawl.posts={site.threads[0].id}")
    cursors = [seen.query.get("max_id") for seen in site.requests("buildComments")]
    assert cursors == [None, str(2**60 + 1)] and stored(workspace)[0][2] == "沙发"


def test_a_search_is_split_past_fifty_pages_and_reports_an_overflow(site, workspace):
    crowd = threads_from([("天气", "")] * 520, first=1000, apart=timedelta(seconds=1))
    for thread in crowd:
        thread.comments = []
    site.threads = crowd + threads_from([("天气", "好")] * 5, first=-20)
    report = quick_crawl(site, workspace, WORD, "crawl.since=2025-02-28", "crawl.until=2025-03-01")
    assert "2025-03-01-0:00 fills or overflows" in report["failure"]
    assert stored(workspace) == expected(site.threads[520:])
    assert max(int(seen.query["page"]) for seen in site.requests("weibo")) == 50


def test_scrapy_hands_over_a_403(site, workspace):
    site.fail("buildComments", Answer(403), after=3)
    done = huiying_crawl(site, workspace, USER)
    assert done.returncode == 1 and "HTTP 403" in done.stderr
    assert len(site.requests("buildComments")) == 5 and len(stored(workspace)) == 3
