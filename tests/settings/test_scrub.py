import pytest

from huiying.pipeline.runtime import choices
from huiying.pipeline.runtime.request import Request
from huiying.settings import load_settings
from huiying.settings.scrub import scrub_choices, scrub_section
from huiying.storage.errors import UserError
from huiying.storage.forgotten import Forgotten

FORGOTTEN = Forgotten().with_phrase("张三").with_phrase("600").with_phrase("paper")
UNTOUCHED = ["generator.steps=600", "chat.system=paper", "chat.block_words=甲，乙"]


@pytest.mark.parametrize(
    ("given", "left"),
    [
        (['chat.block_words=["張三", "李四"]'], ['chat.block_words=["李四"]']),
        (["chat.block_words=张三丰，李四"], ['chat.block_words=["李四"]']),
        (['chat.block_words=["\\u5f20\\u4e09"]'], ["chat.block_words=[]"]),
        (["chat.fallback=请找张 三", "triage.crisis_reply=快找张三"], []),
        (["triage.declined_words=张三,股票"], ['triage.declined_words=["股票"]']),
        (
            ["chat.fallback=/人工 找张三", "split.test=/张三.tsv"],
            ["split.test=/张三.tsv"],
        ),
        (UNTOUCHED, UNTOUCHED),
    ],
)
def test_text_leaves_settings_of_every_kind_and_nothing_else_does(given, left):
    assert scrub_choices(given, FORGOTTEN) == left
    assert scrub_section(load_settings(given), FORGOTTEN) == load_settings(left)


def test_a_run_stops_rather_than_read_every_speaker_once_its_own_is_forgotten(workspace):
    choices.save(workspace, scrub_choices(["read.speaker=张三"], FORGOTTEN))
    with pytest.raises(UserError, match="has been forgotten"):
        Request(str(workspace.root)).checked()
    assert Request(str(workspace.root), overrides=("read.speaker=",)).checked()
