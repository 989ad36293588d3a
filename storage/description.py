"""`release.json`: what a release says of itself."""

from dataclasses import asdict, dataclass, field
from typing import Any

OPTIONAL = ("triage", "forgotten", "counts")  # left out of the file when they are empty


@dataclass(frozen=True)
class Description:
    """Settings are plain values here, since an older release may have some that are gone."""

    format: int
    preset: str
    rules_off: list[str]  # the rules of cleaning that were switched off
    chat: dict[str, Any]
    triage: dict[str, Any] = field(default_factory=dict)  # format version 1 has none
    forgotten: dict[str, Any] = field(default_factory=dict)  # hashes that it must never say
    counts: dict[str, Any] = field(default_factory=dict)  # of its pairs, as `split` made them

    def as_json(self) -> dict[str, Any]:
        return {name: v for name, v in asdict(self).items() if v or name not in OPTIONAL}
