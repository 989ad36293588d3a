from datetime import datetime, timedelta

import pytest
from crawling import expected, quick_crawl, stored
from weibo_site import BEIJING, EPOCH, NO_RESULT, Answer, threads_from

from huiying.crawler.spiders import search

USER = "crawl.users=1000000001"
WORD = "crawl.keywords=天气"
EMPTY_LIST = Answer(body={"ok": 1, "data": {"list": []}})
EMPTY_SEARCH = Answer(body=NO_RESULT)


def weather(count, **options):
    return threads_from([(f"#天气#第{n}条", f"回{n}") for n in range(count)], **options)


def ended(report):
    assert not report["failure"]
    return report["targets"][0]["ended"]


@pytest.mark.parametrize("target", [USER, WORD, "crawl.keywords=#天气#", "crawl.hot=true"])
def test_a_recrawl_fetches_only_new_threads(site, workspace, target):
    site.threads = weather(45)
    assert ended(quick_crawl(site, workspace, target))
    site.threads += weather(25, first=45)
    assert ended(quick_crawl(site, workspace, target))
    assert stored(workspace) == expected(site.threads)
    assert len(site.requests("buildComments")) == 70


@pytest.mark.parametrize("target", [USER, WORD])
def test_a_recrawl_does_not_list_old_pages(site, workspace, target):
    site.threads = weather(120)
    quick_crawl(site, workspace, target)
    assert quick_crawl(site, workspace, target)["requests"] <= 3


@pytest.mark.parametrize("cursors", [True, False])
@pytest.mark.parametrize("target", [USER, WORD])
def test_small_budgets_add_up_while_the_site_changes(site, workspace, target, cursors):
    site.cursors = cursors
    wanted = list(site.threads)
    for turn in range(30):
        report = quick_crawl(site, workspace, target, "crawl.max_requests=14")
        if ended(report) != "reached crawl.max_requests":
            break
        assert report["requests"] == 14
        if turn == 0:
            del site.threads[-3:]
        if turn == 2:
            wanted += weather(4, first=100)
            site.threads += wanted[-4:]
    assert turn > 2 and stored(workspace) == expected(wanted)


def test_a_budget_of_pairs_comes_round_to_every_target(site, workspace):
    site.threads = weather(30, users=2)
    for _ in range(2):
        quick_crawl(site, workspace, "crawl.users=1000000001,1000000002", "crawl.max_pairs=4")
    assert stored(workspace) == expected(site.threads[-8:])


def test_a_budget_of_time(site, workspace):
    report = quick_crawl(
        site, workspace, USER, "crawl.max_minutes=0.005", "crawl.delay_seconds=.05"
    )
    assert ended(report) == "reached crawl.max_minutes" and report["requests"] <= 7


@pytest.mark.parametrize("target", [USER, WORD])
@pytest.mark.parametrize("quiet", [1, 40])
def test_recent_posts_without_a_comment_are_looked_at_again(site, workspace, target, quiet):
    recent = weather(45, first=100, start=datetime.now(BEIJING) - timedelta(days=2))
    site.threads += recent
    late = {thread.id: thread.comments for thread in recent[:quiet]}
    for thread in recent[:quiet]:
        thread.comments = []
    quick_crawl(site, workspace, target)
    assert quick_crawl(site, workspace, target)["requests"] < 15
    for thread in recent[:quiet]:
        thread.comments = late[thread.id]
    quick_crawl(site, workspace, target)
    assert stored(workspace) == expected(site.threads)


def test_old_posts_without_a_comment_are_not(site, workspace):
    site.threads[0].comments = []
    quick_crawl(site, workspace, USER)
    assert quick_crawl(site, workspace, USER)["requests"] == 2


@pytest.mark.parametrize("target", [USER, WORD])
def test_dates_are_beijing_days_and_can_be_widened(site, workspace, target):
    site.threads = weather(40, apart=timedelta(hours=2))
    quick_crawl(site, workspace, target, "crawl.since=2025-03-02", "crawl.until=2025-03-02")
    assert stored(workspace) == expected(site.threads[12:24])
    quick_crawl(site, workspace, target)
    assert stored(workspace) == expected(site.threads)


def test_posts_that_cannot_give_a_pair_cost_no_request(site, workspace):
    kinds = {
        "not_public": {"visible": {"type": 10}},
        "advert": {"isAd": 1},
        "repost": {"retweeted_status": {}},
        "no_text": {"text_raw": "http://t.cn/abc"},
        "no_comments": {"comments_count": 0},
        "too_many_comments": {"comments_count": 201},
    }
    del site.threads[len(kinds) :]
    for thread, fields in zip(site.threads, kinds.values(), strict=True):
        thread.fields = fields
    assert quick_crawl(site, workspace, USER)["targets"][0]["skipped"] == dict.fromkeys(kinds, 1)
    assert not site.requests("buildComments")


@pytest.mark.parametrize(("length", "pairs"), [(200, 0), (100, 1)])
def test_with_no_long_text_only_a_whole_post_is_kept(site, workspace, length, pairs):
    site.threads[0].text, site.threads[0].fields = "长" * length, {"isLongText": True}
    site.fail("longtext", Answer(body={"ok": 1, "data": {}}))
    quick_crawl(site, workspace, f"crawl.posts={site.threads[0].id}")
    assert stored(workspace) == expected(site.threads[:pairs])


@pytest.mark.parametrize(
    ("target", "part", "empty"),
    [(USER, "mymblog", EMPTY_LIST), (WORD, "/weibo?", EMPTY_SEARCH)],
)
def test_throttling_is_not_taken_for_the_end(site, workspace, target, part, empty):
    site.fail(part, empty, after=2)
    for _ in range(2):
        assert "an empty list" in quick_crawl(site, workspace, target)["failure"]
    site.faults.clear()
    quick_crawl(site, workspace, target)
    assert stored(workspace) == expected(site.threads)


@pytest.mark.parametrize(("target", "empty"), [(USER, EMPTY_LIST), (WORD, EMPTY_SEARCH)])
def test_a_page_that_stays_empty_fails_and_is_asked_for_next_time(site, workspace, target, empty):
    site.fail("page=2", empty)
    assert "Page 2" in quick_crawl(site, workspace, target)["failure"]
    site.faults.clear()
    site.threads += weather(15, first=45)
    assert ended(quick_crawl(site, workspace, target))
    assert stored(workspace) == expected(site.threads)


@pytest.mark.parametrize(("target", "empty"), [(USER, EMPTY_LIST), (WORD, EMPTY_SEARCH)])
def test_a_page_that_is_empty_for_good_fails_only_one_crawl(site, workspace, target, empty):
    site.fail("page=2", empty)
    failures = [bool(quick_crawl(site, workspace, target)["failure"]) for _ in range(3)]
    assert failures == [True, False, False]


@pytest.mark.parametrize(
    ("target", "part", "empty"),
    [
        (USER, "mymblog", EMPTY_LIST),
        (WORD, "/weibo?", EMPTY_SEARCH),
        ("crawl.hot=true", "hottimeline", Answer(body={"ok": 1, "statuses": []})),
    ],
)
def test_throttling_from_the_first_request_fails_the_crawl(site, workspace, target, part, empty):
    site.fail(part, empty)
    assert "shows no post" in quick_crawl(site, workspace, target)["failure"]
    site.faults.clear()
    assert ended(quick_crawl(site, workspace, target))
    assert stored(workspace) == expected(site.threads)


def test_a_target_that_is_known_to_be_quiet_is_no_failure(site, workspace):
    report = quick_crawl(site, workspace, WORD, "crawl.since=2025-06-01")
    assert ended(report) == "no post in these dates"
    notice = {"list": [], "bottom_tips_visible": True, "bottom_tips_text": "仅展示半年内的微博"}
    site.fail("mymblog", Answer(body={"ok": 1, "data": notice}))
    assert ended(quick_crawl(site, workspace, USER)) == "the author shows no older posts"


def test_a_gap_is_reported_though_a_budget_ends_the_crawl(site, workspace):
    site.fail("page=2", EMPTY_SEARCH)
    report = quick_crawl(site, workspace, WORD, "crawl.max_pairs=15")
    assert report["targets"][0]["ended"] == "reached crawl.max_pairs"
    assert "Page 2" in report["failure"]


def test_a_search_page_with_neither_cards_nor_notice_is_a_failure(site, workspace):
    site.fail("/weibo?", Answer(body="<html><body></body></html>"))
    assert "unexpected shape" in quick_crawl(site, workspace, WORD)["failure"]


@pytest.mark.parametrize("included", [True, False])
def test_windows_cover_every_hour_however_the_site_reads_them(
    site, workspace, monkeypatch, included
):
    monkeypatch.setattr(search, "CROWDED", 3)
    site.last_hour_included = included
    site.threads = weather(60, start=EPOCH + timedelta(hours=20), apart=timedelta(minutes=4))
    report = quick_crawl(site, workspace, WORD, "crawl.since=2025-03-01", "crawl.until=2025-03-01")
    assert ended(report) == "end of the results"
    assert stored(workspace) == expected(site.threads)


def test_a_post_taken_off_the_list_is_not_fetched(site, workspace):
    first, second = site.threads[:2]
    quick_crawl(site, workspace, f"crawl.posts={first.id}", "crawl.max_requests=1")
    quick_crawl(site, workspace, f"crawl.posts={second.id}")
    assert stored(workspace) == expected([second])
