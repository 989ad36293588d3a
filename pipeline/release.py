"""The `release` stage: copy all that the bot needs into one folder."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

from ..storage.cache import File, Recipe
from ..storage.files import write_json
from ..storage.releases import DESCRIPTION, FORMAT_VERSION
from .index import NETWORK_FILES
from .run import Result, Run
from .segment import dictionary_file


def release(
    run: Run,
    split: Result,
    retriever: Result,
    generator: Result,
    ranker: Result,
    index: Result,
    calibrate: Result,
    seq2seq: Result | None = None,
) -> Result:
    files = release_files(
        run, split, index, retriever=retriever, generator=generator, ranker=ranker, seq2seq=seq2seq
    )
    files["calibration.json"] = calibrate.output.file("calibration.json")
    about = describe(run) | {"counts": split.output.json("counts.json")}
    digests = {name: file.digest for name, file in files.items()}
    recipe = Recipe("release", digests, about, modules=["pipeline/release.py"])
    output = run.cached(recipe, partial(write_release, files, about))
    return Result.of(output, summary=output.path.name)


def release_files(
    run: Run, split: Result, index: Result, **networks: Result | None
) -> dict[str, File]:
    """Stage outputs, by their names in a release."""
    files = {"valid.parquet": split.output.file("valid.parquet")}
    for output in index.outputs:
        for name in output.digests:
            files[name if name == "pairs.parquet" else f"index/{name}"] = output.file(name)
    for stage, network in networks.items():
        if network:
            files |= {f"{stage}/{name}": network.output.file(name) for name in NETWORK_FILES}
    if dictionary := dictionary_file(run.settings):
        files["dictionary.txt"] = dictionary
    return files


def describe(run: Run) -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "preset": run.settings.preset,
        "rules_off": run.settings.clean.switched_off,
        "chat": run.settings.chat.model_dump(),
    }


def write_release(files: dict[str, File], about: dict[str, Any], folder: Path) -> None:
    for name, file in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        # Copied, not linked, so that damage to the cache cannot reach a release.
        shutil.copyfile(file.checked(), folder / name)
    write_json(folder / DESCRIPTION, about)
