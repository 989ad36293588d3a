"""Each way in which the site fails, met in the middle of a crawl."""

import time
from email.utils import formatdate
from itertools import pairwise

import pytest
from crawling import expected, quick_crawl, stored
from weibo_site import Answer

from huiying.crawler.failures import retry_after_seconds

USER = "crawl.users=1000000001"
COOKIE = "not accept the cookie"


def page(title, encoding="utf-8"):
    return Answer(body=f"<html><head><title>{title}</title></head></html>".encode(encoding))


def redirect(url):
    return Answer(302, headers={"Location": url})


# The answer, the tries before the crawl stops, and words of the cause.
STOPS = {
    "login url": (Answer(body={"ok": -100, "url": "/login.php?url=x"}), 1, COOKIE),
    "passport url": (Answer(body={"ok": -100, "url": "//passport.invalid/sso/"}), 1, COOKIE),
    "403 login": (Answer(403, {"ok": 0, "message": "请登录后使用"}), 1, COOKIE),
    "302 passport": (redirect("https://passport.invalid/visitor"), 1, COOKIE),
    "302 login host": (redirect("https://login.invalid/sso"), 1, COOKIE),
    "302 login page": (redirect("/login.php"), 1, COOKIE),
    "visitor wall": (page("Sina Visitor System"), 1, COOKIE),
    "passport page in GBK": (page("新浪通行证", "gbk"), 1, COOKIE),
    "empty object": (Answer(body={}), 1, COOKIE),
    "code 21301": (Answer(400, {"error_code": 21301}), 1, COOKIE),
    "captcha": (Answer(body={"ok": -100, "url": "/captcha?scene=limit"}), 1, "browser"),
    "geetest": (Answer(body={"ok": -100, "url": "/verify?type=geetest"}), 1, "browser"),
    "403 forbidden": (Answer(403, {"error": "Forbidden"}), 1, "headers"),
    "other 403": (Answer(403), 2, "HTTP 403"),
    "418": (Answer(418), 4, "too fast"),
    "429": (Answer(429), 4, "too fast"),
    "429 for a day": (Answer(429, headers={"Retry-After": 86400}), 1, "too fast"),
    "432": (Answer(432), 4, "cookie"),
    "414": (Answer(414), 4, "HTTP 414"),
    "5xx": (Answer(502), 4, "HTTP 502"),
    "lost connection": (Answer(body={"ok": 1}, hang_up=True), 4, "No whole reply"),
    "404 page": (page("404错误"), 1, "gone"),
    "sorry page": (redirect("/sorry?pagenotfound"), 1, "gone"),
    "other HTML": (page("微博"), 4, "not JSON"),
    "empty body": (Answer(), 4, "not JSON"),
    "cut-off body": (Answer(body='{"ok": 1, "data": [{'), 4, "not JSON"),
    "unknown ok 0": (Answer(body={"ok": 0, "errno": "777"}), 4, "code 777"),
    "changed shape": (Answer(body={"ok": 1, "data": {}}), 4, "unexpected shape"),
    "no floors": (Answer(body={"ok": 1, "data": [{"id": 1}]}), 4, "unexpected shape"),
}
SKIPS = {
    "bad_request": Answer(400, {"ok": 0, "message": "缺少必要参数"}),
    "deleted": Answer(body={"ok": 0, "errno": "20101"}),
    "no_permission": Answer(body={"ok": 0, "error_code": 20112}),
    "comments_hidden": Answer(
        body={"ok": 1, "data": [], "max_id": 7, "trendsText": "已过滤部分评论"}
    ),
    "comments_missing": Answer(body={"ok": 1, "data": [], "max_id": 0}),
}


@pytest.fixture
def site(site):
    del site.threads[5:]
    return site


@pytest.mark.parametrize("shape", STOPS)
def test_a_stop_names_the_cause_and_loses_nothing(site, workspace, shape):
    answer, tries, cause = STOPS[shape]
    site.fail("buildComments", answer, after=2)
    report = quick_crawl(site, workspace, USER)
    assert cause in report["failure"]
    assert report["targets"][0]["ended"] == "blocked"
    assert len(site.requests("buildComments")) == 2 + tries
    assert stored(workspace) == expected(site.threads[-2:])

    site.faults.clear()
    assert not quick_crawl(site, workspace, USER)["failure"]
    assert stored(workspace) == expected(site.threads)


@pytest.mark.parametrize("shape", ["other 403", "429", "5xx", "empty body"])
def test_a_passing_failure_is_outlasted(site, workspace, shape):
    answer, tries, _ = STOPS[shape]
    site.fail("buildComments", answer, after=2, times=tries - 1)
    assert not quick_crawl(site, workspace, USER)["failure"]
    assert stored(workspace) == expected(site.threads)


@pytest.mark.parametrize("reason", SKIPS)
def test_a_skip_is_counted_and_the_crawl_goes_on(site, workspace, reason):
    site.fail(f"id={site.threads[-1].id}", SKIPS[reason])
    report = quick_crawl(site, workspace, USER)
    assert (report["failure"], report["targets"][0]["skipped"]) == ("", {reason: 1})
    assert len(site.requests("buildComments")) == 5
    assert stored(workspace) == expected(site.threads[:-1])


def test_a_long_run_of_skips_stops_the_crawl(site, workspace):
    posts = "crawl.posts=" + ",".join(str(5200000000000000 + number) for number in range(30))
    assert "20 posts in a row" in quick_crawl(site, workspace, posts)["failure"]
    assert not quick_crawl(site, workspace, posts)["failure"]
    assert len(site.requests("show")) == 30


def test_a_post_that_always_fails_does_not_hold_up_the_others(site, workspace):
    site.fail(f"id={site.threads[-1].id}", STOPS["unknown ok 0"][0])
    assert all(quick_crawl(site, workspace, USER)["failure"] for _ in range(2))
    assert stored(workspace) == expected(site.threads[:-1])


def test_a_refused_target_fails_the_crawl_but_not_the_other_targets(site, workspace):
    site.fail("uid=99999", SKIPS["bad_request"])
    assert "user 99999" in quick_crawl(site, workspace, "crawl.users=99999,1000000001")["failure"]
    assert stored(workspace) == expected(site.threads)


def test_pauses_double(site, workspace):
    site.fail("mymblog", Answer(418))
    quick_crawl(site, workspace, USER, "crawl.backoff_seconds=0.05")
    gaps = [b.at - a.at for a, b in pairwise(site.requests("mymblog"))]
    assert all(gap >= least for gap, least in zip(gaps, [0.05, 0.1, 0.2], strict=True))


def test_retry_after_may_be_a_date():
    assert retry_after_seconds(formatdate(time.time() + 600, usegmt=True)) == pytest.approx(
        600, abs=30
    )
    assert retry_after_seconds("soon") == 0


@pytest.mark.parametrize("budget", ["max_requests=3", "max_minutes=1"])
def test_a_budget_spent_while_blocked_is_still_a_failure(site, workspace, budget):
    site.fail("buildComments", Answer(429))
    report = quick_crawl(site, workspace, USER, f"crawl.{budget}", "crawl.backoff_seconds=120")
    assert "too fast" in report["failure"]


def test_words_in_a_post_are_no_failure(site, workspace):
    site.threads[0].text = "<title>Sina Visitor System</title> 验证码 captcha 请登录"
    assert not quick_crawl(site, workspace, USER)["failure"]
    assert stored(workspace) == expected(site.threads)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer(body="User-agent: *\nDisallow: /\n"), "forbids"),
        (Answer(body="\ufeffUser-agent: huiying\nDisallow: /ajax/\n"), "forbids"),
        (page("Sina Visitor System"), "cannot be read"),
        (Answer(body={"ok": -100}), "cannot be read"),
        (redirect("/elsewhere"), "cannot be read"),
        (Answer(403), "cannot be read"),
        (Answer(503), "cannot be read"),
    ],
)
def test_robots_txt_stops_the_crawl_unless_the_operator_decides(site, workspace, answer, cause):
    site.fail("robots.txt", answer)
    failure = quick_crawl(site, workspace, USER)["failure"]
    assert cause in failure and "crawl.obey_robots" in failure
    assert {seen.endpoint for seen in site.log} == {"robots.txt"}
    assert not quick_crawl(site, workspace, USER, "crawl.obey_robots=false")["failure"]


@pytest.mark.parametrize(
    ("robots", "setting"), [("", "delay_seconds=0.03"), ("Crawl-delay: 0.03", "delay_seconds=0")]
)
def test_requests_keep_their_distance(site, workspace, robots, setting):
    site.robots += robots
    quick_crawl(site, workspace, USER, f"crawl.{setting}")
    assert min(b.at - a.at for a, b in pairwise(site.log)) >= 0.03
