"""What one run passes on to the next: its `--preset` and `--set`, and the block words."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ...settings import load_settings
from ...settings.load import FIELDS, PATHS, SETTINGS_FILE
from ...storage.files import read_json_or, write_json
from ...storage.origins import BLOCK_WORDS, CHECKS
from ...storage.workspace import Workspace


def key_of(choice: str) -> str:
    return choice.partition("=")[0].strip().lower()


def lasting(choices: Iterable[str]) -> tuple[str, ...]:
    """Each key once, without the block words. Paths are in full, for use from any folder."""
    chosen = {}
    for choice in choices:
        key, value = key_of(choice), choice.partition("=")[2].strip()
        path = Path(value).expanduser() if value and key in PATHS else None
        chosen[key] = path.absolute() if path and path.exists() else value
    return tuple(f"{key}={value}" for key, value in chosen.items() if key != BLOCK_WORDS)


def current(choices: Iterable[str]) -> list[str]:
    """Saved choices, without those of settings that an upgrade has since removed."""
    return [choice for choice in choices if key_of(choice) in FIELDS]


def saved(workspace: Workspace) -> list[str]:
    """The choices of the last run that was started by hand."""
    return current(read_json_or(workspace.choices, []))


def with_saved_checks(workspace: Workspace, choices: Iterable[str]) -> list[str]:
    """The choices, with the checks that were last named by hand, even in a rejected run."""
    checks = [one for one in saved(workspace) if key_of(one) == CHECKS and one != f"{CHECKS}="]
    return [*(choice for choice in choices if key_of(choice) != CHECKS), *checks]


def save(workspace: Workspace, choices: Sequence[str]) -> None:
    """Keep these for the next run. The saved block words stay, unless these name others."""
    given = block_choice([*saved(workspace), *choices])
    blocking = [f"{BLOCK_WORDS}={choice.partition('=')[2]}" for choice in given]
    write_json(workspace.choices, [*lasting(choices), *blocking])


def block_choice(choices: Sequence[str]) -> list[str]:
    """The last of these that sets the block words, if any does."""
    return [choice for choice in choices if key_of(choice) == BLOCK_WORDS][-1:]


def block_words(workspace: Workspace, overrides: Sequence[str], by_hand: bool) -> list[str]:
    """The words of the last `--set`, with those of `huiying.toml` or the environment.

    A `--set` by hand replaces the last one, and a schedule can only add to it. Where there is no
    settings file, as in another folder, the words that one gave before still hold.
    """

    def words_of(choices: Sequence[str]) -> list[str]:
        return load_settings([f"{BLOCK_WORDS}=[]", *block_choice(choices)]).chat.block_words

    configured = load_settings().chat.block_words
    if by_hand and block_choice(overrides):
        return sorted({*words_of(overrides), *configured})
    if not configured and not SETTINGS_FILE.exists():
        configured = read_json_or(workspace.block_list, [])
    return sorted({*words_of(saved(workspace)), *words_of(overrides), *configured})
