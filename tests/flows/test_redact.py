"""Nothing but numbers and Huiying's own words reaches Prefect."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from huiying.flows.redact import cause_of, redact, redact_table
from huiying.pipeline.corpus.named_files import locate
from huiying.storage.errors import UserError

QUOTED = [
    "我家住在梧桐巷七号",
    "13912345678",
    "zhangsan88",
    "Bob Smith lives here",
    "a@b.cn",
    "3.14",
]


@pytest.mark.parametrize("text", QUOTED)
def test_a_mistake_keeps_its_cause_and_remedy_and_loses_what_it_quotes(text):
    with pytest.raises(UserError) as error:
        locate(text, "Check the path.")
    assert cause_of(error.value).startswith("There is no file '… Check the path.")


@given(st.text(st.characters(exclude_categories=["Z", "C"]), min_size=1))
def test_no_character_of_a_text_without_spaces_is_shown(text):
    assert redact(f"{text} Check the path.") == "… Check the path."


def test_a_bug_shows_only_its_type_and_place():
    with pytest.raises(KeyError) as error:
        {}[QUOTED[0]]
    assert cause_of(error.value).startswith("KeyError at test_redact.py:")
    assert QUOTED[0] not in cause_of(error.value)


@pytest.mark.parametrize("text", [*QUOTED, "你好"])
def test_a_table_keeps_its_labels_and_numbers(text):
    rows = [
        {"reason": "too_long", "pairs": 3, "examples": text, text: 1},
        {"reason": text, "pairs": 0.5, "examples": [text]},
    ]
    assert redact_table(rows) == [{"reason": "too_long", "pairs": 3}, {"reason": "…", "pairs": 0.5}]
