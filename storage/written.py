"""Tell what Huiying wrote in a workspace from what the user put there, and remove only the first.

A name alone proves nothing, so a folder must also have its manifest, which lists its files.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from . import cache
from .cache import MANIFEST, VOID

KEY = re.compile(r"[0-9a-f]{16}")
UNFINISHED = re.compile(r"[0-9a-f]{16}\.partial|[0-9a-f]{32}\.attempts")
BESIDE_RELEASE = re.compile(r"[0-9a-f]{16}\.(report\.html|report\.json|origin\.json|kept)")
SCRATCH = re.compile(r"\.[\w.-]+\.(jsonl?|html|parquet)\.\d+\.tmp")  # of a killed `files.atomic`
COPYING = ".copying"  # a file on its way into an experiment's folder
# Format 1 deleted the manifest of a damaged output, so these stages may have outputs without one.
FORMAT_1_STAGES = (
    *("read", "clean", "segment", "split", "word2vec", "retriever", "generator", "seq2seq"),
    *("ranker", "index", "calibrate", "evaluate", "promote"),
)
TOP_LEVEL = (
    *("live.json", "sources.json", "choices.json", "block-words.json", "forgotten.json"),
    *("used.json", "last-run.json", "writer.txt", "writer.lock", "live.lock"),
    *("missed.jsonl", "missed.lock"),
)
CRAWLED = ("pairs", "salt", "strays.json", "frontier.*")
# What a file manager, a file system or git leaves in a folder that is otherwise empty.
LITTER = (".DS_Store", "._*", "Thumbs.db", "desktop.ini", "lost+found", ".gitkeep", ".gitignore")


def releases_in(root: Path) -> list[Path]:
    """The folders of releases, whole or not."""
    return [path for path in sorted(root.glob("releases/*")) if is_output(path)]


def release_records_in(root: Path) -> list[Path]:
    """The reports and other files beside releases. Each name begins with its release's id."""
    files = sorted(root.glob("releases/*"))
    return [path for path in files if BESIDE_RELEASE.fullmatch(path.name) and path.is_file()]


def outputs_in(root: Path) -> list[Path]:
    """The folders of the stage cache, whole or not."""
    return [path for path in sorted(root.glob("stages/*/*")) if is_output(path)]


def experiments_in(root: Path) -> list[Path]:
    """The folders of experiments' results, whole or not."""
    return [path for path in sorted(root.glob("experiments/*/")) if listed_in(path)]


def scratch_in(root: Path) -> list[Path]:
    """Files whose writing was cut short."""
    hidden = (
        path for under in ("", "releases", "crawl/pairs") for path in (root / under).glob(".*")
    )
    copies = root.glob(f"experiments/*/{COPYING}")
    return [*(path for path in hidden if SCRATCH.fullmatch(path.name)), *copies]


def is_output(folder: Path) -> bool:
    if folder.is_symlink() or not folder.is_dir():
        return False
    if UNFINISHED.fullmatch(folder.name):
        return True
    if not KEY.fullmatch(folder.name):
        return False
    if listed_in(folder) is not None:
        return bool(files_of(folder)) or not additions_to(folder)
    if folder.parent.name == "releases":
        return all((folder / name).exists() for name in ("release.json", "pairs.parquet"))
    return folder.parent.name in FORMAT_1_STAGES


def listed_in(folder: Path) -> set[Path] | None:
    """The files that a finished folder's manifest names, if it can be read."""
    manifest = cache.read_manifest(folder) or cache.read_manifest(folder, VOID)
    if not manifest or UNFINISHED.fullmatch(folder.name):
        return None
    return {folder / name for name in manifest["files"]}


def contents(folder: Path) -> set[Path]:
    files = {path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()}
    return files - {folder / MANIFEST, folder / VOID}


def files_of(folder: Path) -> list[Path]:
    """The files that Huiying wrote in one of its folders, the manifest apart."""
    listed = listed_in(folder)
    return sorted(contents(folder) if listed is None else contents(folder) & listed)


def additions_to(folder: Path) -> set[Path]:
    """The files that someone else put in one of Huiying's folders."""
    return {path for path in contents(folder) - set(files_of(folder)) if not is_litter(path)}


def remove(path: Path) -> None:
    """Delete a file or folder that Huiying wrote. What someone added to the folder stays."""
    if path.is_dir():
        cache.void(path / MANIFEST)
        for file in files_of(path):
            file.unlink(missing_ok=True)
        if additions_to(path):
            return
    cache.remove(path)


def strangers_in(root: Path) -> Iterator[Path]:
    """What a folder holds that no workspace would."""
    own = {*releases_in(root), *release_records_in(root), *outputs_in(root), *scratch_in(root)}
    own |= {*experiments_in(root), *(root / name for name in TOP_LEVEL)}
    own |= {path for pattern in CRAWLED for path in root.glob(f"crawl/{pattern}")}
    if any((root / "prefect" / name).exists() for name in ("password", "tag")):
        own.add(root / "prefect")
    rooms = {root / name for name in ("crawl", "experiments", "prefect", "releases", "stages")}
    rooms |= set(root.glob("stages/*"))

    def walk(folder: Path) -> Iterator[Path]:
        for path in sorted(set(folder.iterdir()) - own):
            if path in rooms and path.is_dir():
                yield from walk(path)
            elif not is_litter(path):
                yield path

    return walk(root)


def is_litter(path: Path) -> bool:
    return any(fnmatch(path.name, pattern) for pattern in LITTER)
