"""`huiying doctor`."""

import os
import platform
import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from ...storage.errors import UserError
from ...storage.workspace import Workspace
from .options import SetOption, WorkspaceOption

if TYPE_CHECKING:
    from ...pipeline.training.hub import Pretrained

CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


def doctor(overrides: SetOption = None, workspace: WorkspaceOption = None) -> None:
    """Show what this machine has, and what would stop or slow a run."""
    from ...pipeline.runtime.cores import cores
    from ...pipeline.runtime.device import describe_device, describe_precision
    from ...pipeline.training.base_model import ranker_base
    from ...pipeline.training.sentence_encoder import pretrained_encoder
    from ...settings import load_settings

    settings, root = load_settings(overrides or ()), Workspace.at(workspace).root
    folder = next(path for path in (root, *root.parents) if path.exists())
    show("Software", f"Python {platform.python_version()}, torch {version('torch')}")
    show("Cores", f"{cores()}; {describe_precision()}")
    show("Memory", describe_memory())
    show("Disk", f"{shutil.disk_usage(folder).free / 1e9:,.1f} GB free for {root}")
    for model in filter(None, [ranker_base(settings), pretrained_encoder(settings)]):
        show("Model", f"{model.setting} {model.name} {describe_model(model)}")
    show("Device", describe_device(settings.device))
    if not os.access(folder, os.W_OK):
        raise UserError(f"{folder} cannot be written. Name another folder with --workspace.")


def show(subject: str, finding: str) -> None:
    print(f"{subject + ':':<10}{finding}", flush=True)


def describe_memory() -> str:
    import psutil

    memory = psutil.virtual_memory()
    line = f"{memory.total / 1e9:,.1f} GB, of which {memory.available / 1e9:,.1f} GB is available"
    with suppress(OSError, ValueError):  # no container, or one without a limit
        line += f"; this container may use {int(CONTAINER_MEMORY.read_text()) / 1e9:,.1f} GB"
    return line


def describe_model(model: "Pretrained") -> str:
    """Whether a pretrained model is at hand. The hub is not asked."""
    from huggingface_hub import constants

    if folder := model.at_hand():
        return f"is at hand, in {folder}"
    if (folder := Path(model.name).expanduser()).is_dir():
        return f"is not at hand: the folder has no {model.missing(folder)}"
    return f"is not at hand: a run that needs it will ask {constants.ENDPOINT} for it"
