import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from toy import toy_pairs

from huiying.chat import Bot
from huiying.chat.threads import in_threads


@pytest.fixture(autouse=True)
def two_cores():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_batches_share_the_cores_and_give_them_back():
    both = threading.Barrier(2, timeout=10)

    def work(batch):
        both.wait()
        return [(item, torch.get_num_threads()) for item in range(7)[batch]]

    assert in_threads(work, 7, 2) == [(item, 1) for item in range(7)]
    with ThreadPoolExecutor() as later:
        assert later.submit(torch.get_num_threads).result() == 2


def test_many_batches_answer_as_single_queries_do(trained):
    queries = [f"{context}好不好" for context, _ in toy_pairs(300)]
    together = Bot.load(trained.root).reply_many(queries)
    alone = Bot.load(trained.root)
    assert [r.text for r in together[::10]] == [alone.reply(q).text for q in queries[::10]]
