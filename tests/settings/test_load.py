from pathlib import Path

import pytest

from huiying.settings import load_settings
from huiying.settings.load import FIELDS
from huiying.storage.errors import UserError


def test_each_source_beats_the_one_before(monkeypatch):
    assert load_settings(["preset=demo"]).generator.steps == 400
    Path("huiying.toml").write_text('\ufeffpreset = "demo"\n[generator]\nsteps = 7\n', "utf-8")
    assert (load_settings().generator.steps, load_settings().generator.layers) == (7, 1)
    monkeypatch.setenv("HUIYING_GENERATOR_STEPS", "8")
    assert load_settings().generator.steps == 8
    assert load_settings(["generator.steps=9"]).generator.steps == 9


@pytest.mark.parametrize("name", ["HUIYING_CHAT_BEAM_WIDTH", "HUIYING_CHAT__BEAM_WIDTH"])
def test_a_variable_may_part_its_section_either_way(monkeypatch, name):
    monkeypatch.setenv(name, "3")
    assert load_settings().chat.beam_width == 3


@pytest.mark.parametrize("text", ["甲,乙", "甲，乙", '["甲", "乙"]', "[甲, 乙]"])
def test_lists_as_people_type_them(text):
    assert load_settings([f"chat.block_words={text}"]).chat.block_words == ["甲", "乙"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("chat.beam_widht=3", "Did you mean 'chat.beam_width'"),
        ("generator.beam_width=3", "Did you mean 'chat.beam_width'"),
        ("genrator.steps=3", "Did you mean 'generator.steps'"),
        ("chat.k", "section.key=value"),
        ("chat.k=many", "chat.k = 'many'"),
        ("generator.heads=7", "multiple of heads"),
        ("preset=huge", "demo, standard, paper"),
    ],
)
def test_a_mistake_gets_its_remedy(override, message):
    with pytest.raises(UserError, match=message):
        load_settings([override])


def test_a_misspelt_key_is_refused_wherever_it_stands(monkeypatch):
    monkeypatch.setenv("HUIYING_CHAT_KK", "3")
    with pytest.raises(UserError, match=r"HUIYING_CHAT_KK.*'chat\.k'"):
        load_settings()
    Path("huiying.toml").write_text("[chta]\nk = 3\n")
    with pytest.raises(UserError, match=r"huiying\.toml.*'chat\.k'"):
        load_settings()


def test_every_setting_is_described():
    assert [key for key, field in FIELDS.items() if not field.description] == []
