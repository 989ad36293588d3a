"""A timeline also lists old posts by others that its user liked or commented on."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from crawling import expected, quick_crawl, stored
from toy import build
from weibo_site import LIKED, threads_from

from huiying.crawler import parse
from huiying.crawler.spiders.user import UserSpider
from huiying.storage.errors import UserError
from huiying.storage.strays import read_strays
from huiying.storage.workspace import Workspace

ME, OTHER = "1000000001", "1000000002"
USER, SINCE = f"crawl.users={ME}", "crawl.since=2025-03-01"
MARKS = {
    "liked": LIKED,
    "json": {"analysis_extra": json.dumps({"profile_insert_type": "comment_status"})},
    "title": {"title": {"text": "他评论过的微博"}},
}


def by_another(site, count, first=-5000):
    threads = threads_from([(f"别人说第{n}句", f"答{n}") for n in range(count)], first=first)
    for thread in threads:
        thread.author = OTHER
    site.threads += threads
    return threads


def funnel_of(workspace):
    funnel = build(workspace.root, until="clean", crawl=False)["clean"].tables["funnel"]
    return {row["reason"]: row["pairs"] for row in funnel}


def set_version(workspace, version):
    with closing(sqlite3.connect(workspace.crawl / "frontier.sqlite")) as database:
        database.execute(f"PRAGMA user_version = {version}")


def crawl_as_format_1(site, workspace, *overrides):
    """Format 1 took every post in a timeline for its user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(UserSpider, "is_own", lambda self, post: True)
        patch.setattr(parse, "is_inserted", lambda item: False)
        quick_crawl(site, workspace, *overrides)
    set_version(workspace, 0)


@pytest.mark.parametrize("fields", [*MARKS.values(), {}], ids=[*MARKS, "unmarked"])
@pytest.mark.parametrize("first", [-5000, 5000], ids=["old", "recent"])
def test_they_are_not_stored_and_end_no_walk(site, workspace, fields, first):
    own = list(site.threads)
    site.insert(*by_another(site, 1, first), ME, 19, fields)
    report = quick_crawl(site, workspace, USER, SINCE)
    assert stored(workspace) == expected(own)
    assert report["targets"][0]["skipped"] == {"another_author": 1}
    site.threads += (later := threads_from([("新的一条", "好")] * 50, first=45))
    quick_crawl(site, workspace, USER, SINCE)
    assert stored(workspace) == expected(own + later)


@pytest.mark.parametrize("fields", MARKS.values(), ids=MARKS)
def test_an_old_post_of_the_users_own_that_they_liked_ends_no_walk(site, workspace, fields):
    site.insert(*threads_from([("很久以前", "好")], first=-5000), ME, 19, fields)
    quick_crawl(site, workspace, USER, SINCE)
    assert stored(workspace) == expected(site.threads)


def test_whole_pages_of_them_are_not_the_end(site, workspace):
    own = list(site.threads)
    for thread in by_another(site, 80):
        site.insert(thread, ME, 0)
    assert not quick_crawl(site, workspace, USER, SINCE)["failure"]
    assert stored(workspace) == expected(own)


def test_their_own_authors_timeline_still_gives_them(site, workspace):
    site.insert(*by_another(site, 1), ME, 3)
    quick_crawl(site, workspace, f"{USER},{OTHER}")
    assert stored(workspace) == expected(site.threads)


def test_a_timeline_that_format_1_cut_short_is_walked_again_once(site, workspace):
    own = list(site.threads)
    site.insert(*by_another(site, 1), ME, 19)
    crawl_as_format_1(site, workspace, USER, SINCE)
    assert len(stored(workspace)) == 19
    quick_crawl(site, workspace, USER, SINCE, "crawl.max_pairs=3")
    quick_crawl(site, workspace, USER, SINCE)
    assert stored(workspace) == expected(own) and len(site.requests("buildComments")) == 45
    assert quick_crawl(site, workspace, USER, SINCE)["requests"] == 2


def test_the_frozen_frontier_is_walked_again(site, tmp_path):
    frozen = Path(__file__).parents[1] / "fixtures" / "format-1"
    workspace = Workspace.at(shutil.copytree(frozen, tmp_path / "frozen"))
    before = stored(workspace)
    site.threads = threads_from([("更早的一条", "好")] * 45, first=-45)  # below what it has covered
    quick_crawl(site, workspace, USER)
    assert stored(workspace) == sorted(before + expected(site.threads))
    assert not read_strays(workspace)


def test_a_search_is_not_listed_again(site, workspace):
    crawl_as_format_1(site, workspace, "crawl.keywords=天气")
    assert quick_crawl(site, workspace, "crawl.keywords=天气")["requests"] <= 3


def test_those_that_format_1_left_to_fetch_are_not_fetched(site, workspace):
    own = list(site.threads)
    site.insert(*by_another(site, 1, 5000), ME, 10)
    crawl_as_format_1(site, workspace, USER, "crawl.max_pairs=3")
    quick_crawl(site, workspace, USER)
    assert stored(workspace) == expected(own)


def test_those_that_format_1_stored_are_strays_until_a_target_wants_them(site, workspace):
    stray, searched = by_another(site, 2, 5000)
    for thread in (stray, searched):
        site.insert(thread, ME, 5)
    crawl_as_format_1(site, workspace, USER)
    shards = [path.read_bytes() for path in workspace.crawled_shards()]
    quick_crawl(site, workspace, USER, "crawl.keywords=第1句", "crawl.max_requests=1")
    assert read_strays(workspace) == {stray.id}
    assert funnel_of(workspace) == {"kept": 46, "another_author": 1}
    quick_crawl(site, workspace, f"{USER},{OTHER}")
    assert funnel_of(workspace) == {"kept": 47}
    assert [path.read_bytes() for path in workspace.crawled_shards()] == shards


def test_a_newer_frontier_is_refused(site, workspace):
    quick_crawl(site, workspace, USER, "crawl.max_pairs=1")
    set_version(workspace, 3)
    with pytest.raises(UserError, match="Upgrade"):
        quick_crawl(site, workspace, USER)
