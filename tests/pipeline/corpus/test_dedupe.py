from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import keyed

from huiying.pipeline.corpus import dedupe
from huiying.settings.clean import DedupeSettings


def reasons(pairs, **settings):
    paths = [Path("first.parquet"), Path("second.parquet")]
    for path, rows in zip(paths, (pairs[:3], pairs[3:]), strict=True):
        pq.write_table(keyed(rows), path)
    codes = np.concatenate(dedupe.reason_codes(paths, DedupeSettings(**settings)))
    return [dedupe.REASONS[shard_codes].replace("kept", "") for shard_codes in codes]


def test_the_first_of_equal_pairs_stays():
    pairs = [("在吗", "在的"), ("在吗", "在的"), ("在吗？", "在的！"), ("在吗", "不在")]
    assert reasons(pairs) == ["", "duplicate", "near_duplicate", ""]
    assert reasons(pairs, duplicate=False, near_duplicate=False) == [""] * 4


@pytest.mark.parametrize("count", [30, 40, 500])
def test_questions_may_share_an_answer_in_a_small_corpus(count):
    assert reasons([(f"问题{number}", "请联系客服") for number in range(count)]) == [""] * count


def test_a_reply_that_floods_a_large_corpus_is_capped():
    pairs = [(f"问题{n}", "哈" * (2 + n % 5) if n % 2 else f"回答{n}") for n in range(2000)]
    assert Counter(reasons(pairs)) == {"": 1050, "flooding_reply": 950}
    assert Counter(reasons(pairs, max_reply_share=0.1))["flooding_reply"] == 800
    assert set(reasons(pairs, max_reply_copies=0)) == {""}


TEXTS = st.sampled_from(["甲", "甲！", "乙", "乙！", "丙", "丁"])


@given(st.lists(st.tuples(TEXTS, TEXTS), max_size=40))
def test_agrees_with_a_plain_loop(pairs):
    seen, expected = Counter(), []
    for context, response in pairs:
        groups = [
            ("duplicate", (context, response), 1),
            ("near_duplicate", (context[0], response[0]), 1),
            ("context_cap", context[0], 3),
            ("flooding_reply", response[0], 2),
        ]
        for reason, group, limit in groups:
            seen[reason, group] += 1
            if seen[reason, group] > limit:
                expected.append(reason)
                break
        else:
            expected.append("")
    with patch.object(dedupe, "PARTITION_ROWS", 7):
        assert reasons(pairs, max_per_context=3, max_reply_copies=2, large_corpus=0) == expected
