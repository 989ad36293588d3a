import pytest
from crawling import quick_crawl, rows
from hypothesis import given
from hypothesis import strategies as st
from weibo_site import BOT, Answer, Comment

from huiying.crawler import parse
from huiying.crawler.authors import read_salt, salted_hash
from huiying.crawler.comments import FloorSearch

AUTHOR = "1000000001"
GONE = Comment("删了", visible=False)
GOOD = [Comment(f"第{number}条") for number in range(45)]
UNUSABLE = [
    Comment("我是机器人", BOT),
    Comment("自己顶", AUTHOR),
    Comment("转发微博"),
    Comment("图片评论 http://t.cn/abc"),
    Comment("http://t.cn/abc \u200b"),
]


def crawl_one(site, workspace, comments, *overrides):
    site.threads[0].comments = comments
    report = quick_crawl(site, workspace, f"crawl.posts={site.threads[0].id}", *overrides)
    return [(row["floor"], row["found"]) for row in rows(workspace)], report["targets"][0][
        "skipped"
    ]


@pytest.mark.parametrize(
    ("comments", "found", "skipped"),
    [
        (GOOD, [(1, "floor_1")], {}),
        (UNUSABLE + GOOD, [(6, "first_usable")], {}),
        ([GONE, *GOOD], [(2, "lowest_visible")], {}),
        ([UNUSABLE[0], GONE, *GOOD], [(3, "lowest_visible")], {}),
        ([GONE] * 100 + GOOD, [], {"comments_cut_short": 1}),
        (UNUSABLE, [], {"no_usable_comment": 1}),
        (GOOD * 5, [], {"too_many_comments": 1}),
    ],
)
def test_how_the_search_ends(site, workspace, comments, found, skipped):
    assert crawl_one(site, workspace, comments) == (found, skipped)


@pytest.mark.parametrize(("comments", "found"), [(GOOD, [(1, "floor_1")]), ([GONE, *GOOD], [])])
def test_with_hidden_comments_only_a_proven_first_counts(site, workspace, comments, found):
    site.threads[0].notice = "由于博主设置，部分评论暂不展示"
    assert crawl_one(site, workspace, comments)[0] == found


def test_more_comments_per_post(site, workspace):
    found, _ = crawl_one(site, workspace, [GOOD[0], *UNUSABLE, *GOOD], "crawl.comments_per_post=3")
    assert found == [(1, "floor_1"), (7, "later"), (8, "later")]


def test_a_search_cut_short_gives_no_pair_until_the_budget_is_raised(site, workspace):
    site.threads[0].fields["comments_count"] = 30
    assert crawl_one(site, workspace, GOOD, "crawl.comment_pages=2")[0] == []
    assert crawl_one(site, workspace, GOOD, "crawl.comment_pages=3")[0] == [(1, "floor_1")]


@pytest.mark.parametrize(("cursors", "requests"), [([5, 5, 5], 2), ([5, 6, 7, 8], 3)])
def test_endless_empty_pages_are_cut_short(site, workspace, cursors, requests):
    for cursor in cursors:
        site.fail("buildComments", Answer(body={"ok": 1, "data": [], "max_id": cursor}), times=1)
    assert crawl_one(site, workspace, GOOD) == ([], {"comments_cut_short": 1})
    assert len(site.requests("buildComments")) == requests


@given(st.lists(st.booleans(), min_size=1, max_size=30), st.integers(1, 7), st.randoms())
def test_the_first_usable_comment_is_found_in_any_order(bots, size, random):
    comments = [parse.Comment(floor, "2", "好", bot) for floor, bot in enumerate(bots, 1)]
    random.shuffle(comments)
    search = FloorSearch(AUTHOR, wanted=1, page_budget=99)
    while not search.ended:
        page, comments = comments[:size], comments[size:]
        search.add(parse.CommentPage(page, str(len(comments) or ""), hidden=False))
    first = [] if all(bots) else [bots.index(False) + 1]
    assert [comment.floor for comment in search.result()[0]] == first


@given(st.text(st.characters() | st.sampled_from("@\u200b\ud83d ")))
def test_plain_text_can_be_stored_and_is_stable(text):
    plain = parse.plain_text(text)
    assert "\u200b" not in plain.encode().decode()
    assert parse.plain_text(plain) == plain


def test_a_pair_is_stored_with_the_time_of_its_post(site, workspace):
    quick_crawl(site, workspace, f"crawl.users={AUTHOR}")
    times = {str(thread.id): int(thread.created.timestamp()) for thread in site.threads}
    stored = {row["thread_id"]: row["created"] for row in rows(workspace)}
    assert stored
    assert stored.items() <= times.items()


def test_no_name_place_or_user_id_is_stored(site, workspace):
    site.threads[0].comments = [Comment("回复@小明_99:问问@Tom-张 吧 a@b.cn", "2000000077")]
    quick_crawl(site, workspace, f"crawl.users={AUTHOR}")
    row = rows(workspace)[-1]
    assert row["response"] == "回复@用户:问问@用户 吧 a@b.cn"
    salt = read_salt(workspace)
    assert row["author_hash"] == salted_hash(salt, "2000000077")
    assert row["post_author_hash"] == salted_hash(salt, AUTHOR) != salted_hash(b"other", AUTHOR)
    everything = str(rows(workspace)).encode() + (workspace.crawl / "frontier.sqlite").read_bytes()
    for private in ("小明", "昵称", "某省", "avatar", "2000000077", f"user {AUTHOR}"):
        assert private.encode() not in everything


def test_empty_comment_lists_stop_the_crawl_and_lose_no_post(site, workspace):
    site.fail("buildComments", Answer(body={"ok": 1, "data": []}))
    assert "comments_missing" in quick_crawl(site, workspace, "crawl.users=1000000001")["failure"]
    site.faults.clear()
    assert not quick_crawl(site, workspace, "crawl.users=1000000001")["failure"]
    assert len(rows(workspace)) == len(site.threads)


def test_a_post_whose_comments_are_all_deleted_is_asked_only_twice(site, workspace):
    site.threads[0].fields["comments_count"] = 1
    skipped = [crawl_one(site, workspace, [GONE])[1] for _ in range(3)]
    assert skipped == [{"comments_missing": 1}, {"no_comments": 1}, {}]
