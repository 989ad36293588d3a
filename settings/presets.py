"""The presets, as changes to the defaults. `standard` is the defaults themselves."""

from typing import Any, Literal

Preset = Literal["demo", "standard", "paper"]

PRESETS: dict[Preset, dict[str, Any]] = {"demo": {}, "standard": {}, "paper": {}}
