"""Find or download the ranker's pretrained base."""

from pathlib import Path

from ...settings import Settings
from ...storage.errors import UserError
from ...storage.files import read_json
from ..runtime.run import Run
from .hub import WEIGHTS, Pretrained

REMEDY = "go without one: --set ranker.base=none"


def ranker_base(settings: Settings) -> Pretrained | None:
    """The model that `ranker.base` names, if it names one."""
    name = settings.ranker.base
    if name.lower() == "none":
        return None
    return Pretrained("ranker.base", name, ("config.json", "vocab.txt", WEIGHTS), REMEDY)


def fetch_base(run: Run) -> Path | None:
    """The base model's folder."""
    if not (base := ranker_base(run.settings)):
        return None
    folder = base.fetch(run)
    if read_json(folder / "config.json").get("model_type") != "bert":
        raise UserError(f"ranker.base '{base.name}' is not a BERT. Name one, or {REMEDY}.")
    return folder
