from pathlib import Path

import pytest

from huiying.app.commands.init import init
from huiying.flows.server.deployments import read_deployments
from huiying.settings import load_settings
from huiying.storage.errors import UserError

FILES = (Path("huiying.toml"), Path("prefect.yaml"))


def test_the_new_files_change_nothing():
    before = load_settings()
    init()
    assert load_settings() == before
    assert "weekly" in [one["name"] for one in read_deployments(FILES[1])]


@pytest.mark.parametrize("own", FILES, ids=str)
def test_a_users_file_is_never_overwritten(own):
    own.write_text("# mine")
    init()
    with pytest.raises(UserError, match="exist already"):
        init()
    assert own.read_text() == "# mine" and all(file.exists() for file in FILES)
