"""A tea shop's bot, which has only its sheet."""

import pytest
from toy import build, copy_of, write_tsv

FAQ = {
    "几点开门": "每天九点开门。",
    "龙井多少钱": "龙井每两六十元。",
    "普洱多少钱": "普洱每饼两百元。",
    "[会员]怎么开通": "在柜台登记就可以。",
    "@店长 在哪里": "店长在二楼。",
    "可以退货吗": "七天内可以退。",
}
UNTRAINED = [f"{network}.steps=6" for network in ("retriever", "generator", "ranker")]


def build_shop(folder):
    sheet = str(write_tsv(folder / "faq.tsv", FAQ.items()))
    build(folder / "workspace", curated=(sheet,), overrides=UNTRAINED)


@pytest.fixture
def shop(tmp_path, tmp_path_factory):
    """A live release of `FAQ`, built from `faq.tsv` in the test's folder."""
    return copy_of(build_shop, tmp_path_factory, tmp_path)
