"""Hard links, by which releases share the files that they have in common."""

import shutil
from pathlib import Path


def link_or_copy(source: Path, target: Path) -> None:
    """Give the file a second name or, on a file system without hard links, a copy."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)
