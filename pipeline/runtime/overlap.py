"""How many stages run side by side, and what each is given."""

from ...settings import Settings

CORES_EACH = 4
MOST = 3  # the networks of a run


def lanes(settings: Settings) -> list[dict[str, str]]:
    """For each stage that may run at once, the environment of the processes that it starts."""
    return [{}]
