"""`huiying init`."""

from ..storage.errors import UserError


def init() -> None:
    """Write a commented huiying.toml in this folder."""
    from ..settings.load import SETTINGS_FILE
    from ..settings.reference import as_toml

    if SETTINGS_FILE.exists():
        raise UserError(f"{SETTINGS_FILE} exists already. Edit it, or move it away first.")
    SETTINGS_FILE.write_text(as_toml(), encoding="utf-8")
    print(f"Wrote {SETTINGS_FILE}.")
