import pytest
from weibo_site import WeiboSite, threads_from


@pytest.fixture
def site():
    """One user with 45 threads, which is three pages of a timeline."""
    pairs = [(f"今天天气第{number}好", f"回复{number}") for number in range(45)]
    with WeiboSite(threads_from(pairs)) as running:
        yield running
