import json
import tempfile

import pytest
from crawling import expected, quick_crawl, rows, stored
from hypothesis import given, settings
from hypothesis import strategies as st

from huiying.crawler import shards
from huiying.crawler.frontier import open_frontier
from huiying.crawler.spiders import base
from huiying.storage.errors import UserError
from huiying.storage.pairs import read_pairs
from huiying.storage.workspace import Workspace

USER = "crawl.users=1000000001"
WRITE = shards.write
STEP = st.tuples(st.text(), st.sampled_from(["keep", "export", "before", "after"]))


@settings(max_examples=20)
@given(st.lists(STEP, max_size=5))
def test_pairs_reach_the_shards_exactly_once_wherever_an_export_dies(steps):
    def write(*arguments):
        if step != "before":
            WRITE(*arguments)
        if step in ("before", "after"):
            raise InterruptedError

    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "write", write)
        workspace = Workspace.at(folder)
        for number, (text, step) in enumerate([*steps, ("last", "export")]):
            with open_frontier(workspace) as frontier:
                frontier.record_outcome(str(number), "stored", "", 0, 1, [{"context": text}])
                try:
                    if step != "keep":
                        frontier.export()
                except InterruptedError:
                    pass
        assert [row["context"] for row in rows(workspace)] == [*(t for t, _ in steps), "last"]


def test_shards_come_in_batches_and_the_database_keeps_no_text(site, workspace, monkeypatch):
    monkeypatch.setattr(base, "SHARD_PAIRS", 20)
    quick_crawl(site, workspace, USER)
    quick_crawl(site, workspace, USER)
    pairs = [list(read_pairs(path)) for path in workspace.crawled_shards()]
    assert [len(shard) for shard in pairs] == [20, 20, 5]
    assert {pair.source for shard in pairs for pair in shard} == {"weibo"}
    left = b"".join(path.read_bytes() for path in workspace.crawl.glob("frontier.*"))
    assert left and "天气".encode() not in left and json.dumps("天气")[1:-1].encode() not in left


def test_a_damaged_frontier_is_named_and_can_be_rebuilt(site, workspace):
    quick_crawl(site, workspace, USER, "crawl.max_pairs=10")
    (workspace.crawl / "frontier.sqlite").write_bytes(b"damaged" * 1000)
    with pytest.raises(UserError, match="Delete it"):
        quick_crawl(site, workspace, USER)
    (workspace.crawl / "frontier.sqlite").unlink()
    quick_crawl(site, workspace, USER)
    assert stored(workspace) == expected(site.threads)


def test_a_lost_salt_is_not_replaced(site, workspace):
    quick_crawl(site, workspace, USER, "crawl.max_pairs=1")
    (workspace.crawl / "salt").unlink()
    with pytest.raises(UserError, match="backup"):
        quick_crawl(site, workspace, USER)
