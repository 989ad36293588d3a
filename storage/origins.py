"""What a release was built from. It lies beside the release, which holds no path."""

from dataclasses import asdict, dataclass, field
from typing import Any

from .files import read_json_or, write_json
from .releases import origin_path
from .workspace import Sources, Workspace

# The choices that belong to the workspace, not to a release.
BLOCK_WORDS, CHECKS = "chat.block_words", "operations.checks"
KEPT_BY_RUN = ("read.", "triage.")  # the choices that `huiying run` repeats, besides those


@dataclass(frozen=True)
class Origin:
    preset: str  # as it was chosen: a corpus that shrinks to `demo` is nobody's decision
    sources: Sources
    choices: tuple[str, ...]  # `--preset` and `--set`, each as key=value
    settings: dict[str, Any] = field(default_factory=dict)  # as they came out, for `compare`

    @classmethod
    def read(cls, workspace: Workspace, release_id: str | None) -> "Origin | None":
        """None for a release that came without one, as a copied release does."""
        saved = read_json_or(origin_path(workspace, release_id), {}) if release_id else {}
        if "sources" not in saved:
            return None
        return cls(
            saved.get("preset", ""),
            Sources(**{role: tuple(names) for role, names in saved["sources"].items()}),
            tuple(saved["choices"]),
            saved.get("settings", {}),
        )

    def write(self, workspace: Workspace, release_id: str) -> None:
        saved = {
            "preset": self.preset,
            "sources": asdict(self.sources),
            "choices": self.choices,
            "settings": self.settings,
        }
        write_json(origin_path(workspace, release_id), saved)
