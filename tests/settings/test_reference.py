import re
from pathlib import Path

from huiying.app.commands.init import init
from huiying.settings import load_settings
from huiying.settings.reference import as_markdown


def test_the_settings_page_is_up_to_date():
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    assert page.read_text("utf-8") == as_markdown()


def test_init_writes_the_defaults():
    defaults, file = load_settings(), Path("huiying.toml")
    init()
    uncommented, count = re.subn(r"(?m)^# (\w+ = [^…]+?)$", r"\1", file.read_text("utf-8"))
    file.write_text(uncommented, "utf-8")
    assert count > 100 and load_settings() == defaults
