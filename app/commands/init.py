"""`huiying init`."""

import shutil

from ...storage.errors import UserError


def init() -> None:
    """Write a commented huiying.toml, and the schedules in prefect.yaml, in this folder."""
    from ...flows.server.deployments import FILE, deployment_file
    from ...settings.load import SETTINGS_FILE
    from ...settings.reference import as_toml

    if SETTINGS_FILE.exists() and FILE.exists():
        raise UserError(f"{SETTINGS_FILE} and {FILE} exist already. Edit them, or move them away.")
    if not SETTINGS_FILE.exists():
        SETTINGS_FILE.write_text(as_toml(), encoding="utf-8")
        print(f"Wrote {SETTINGS_FILE}, for the settings.")
    if not FILE.exists():
        shutil.copyfile(deployment_file(), FILE)
        print(f"Wrote {FILE}, for the schedules of `huiying up`.")
