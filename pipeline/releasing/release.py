"""The `release` stage: put all that the bot needs into one folder."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...storage.cache import File, Output
from ...storage.description import Description
from ...storage.errors import DamagedError
from ...storage.files import write_json
from ...storage.forgotten import Forgotten
from ...storage.links import link_or_copy
from ...storage.releases import DESCRIPTION, Release, whole_releases
from ...storage.workspace import FORMAT_VERSION
from ..corpus.segment import dictionary_file
from ..indexing.index import NETWORK_FILES, released
from ..runtime.recipe import Recipe
from ..runtime.run import Result, Run
from ..training.triage import encoder_name, triage_files
from .scrub import DICTIONARY, scrubbed


def release(
    run: Run,
    split: Result,
    retriever: Result,
    generator: Result,
    ranker: Result,
    index: Result,
    calibrate: Result,
    triage: Result,
    seq2seq: Result | None = None,
) -> Result:
    files = release_files(
        run, split, index, retriever=retriever, generator=generator, ranker=ranker, seq2seq=seq2seq
    )
    files["calibration.json"] = calibrate.output.file("calibration.json")
    files |= triage_files(triage.outputs)
    return assemble(run, files, describe(run, split.output))


def assemble(run: Run, files: dict[str, File], about: Description) -> Result:
    files, about = scrubbed(run, files, about)
    digests = {name: file.digest for name, file in files.items()}
    recipe = Recipe("release", digests, about.as_json(), modules=[__name__])
    work = partial(write_release, files, about, others=whole_releases(run.workspace))
    output = run.cached(recipe, work)
    try:
        if output.cached:
            Release.open(output.path).verified()
    except DamagedError:
        output = replace(run, force=frozenset(["release"])).cached(recipe, work)
    return Result.of(output, summary=output.path.name)


def release_files(
    run: Run, split: Result, index: Result, **networks: Result | None
) -> dict[str, File]:
    """Stage outputs, by their names in a release."""
    files = {"valid.parquet": split.output.file("valid.parquet")} | released(index.outputs)
    for stage, network in networks.items():
        if network:
            files |= {f"{stage}/{name}": network.output.file(name) for name in NETWORK_FILES}
    return files | dictionary_files(run)


def dictionary_files(run: Run) -> dict[str, File]:
    dictionary = dictionary_file(run.settings)
    return {DICTIONARY: dictionary} if dictionary else {}


def describe(run: Run, split: Output | None = None) -> Description:
    """The description of the run's release, with the counts of its split."""
    settings, forgotten = run.settings, Forgotten.read(run.workspace)
    return Description(
        format=FORMAT_VERSION,
        preset=settings.preset,
        rules_off=settings.clean.switched_off,
        chat=settings.chat.model_dump(),
        triage=settings.triage.model_dump() | {"encoder": encoder_name(settings.triage)},
        forgotten=forgotten.of_texts() if forgotten else {},
        counts=split.json("counts.json") if split else {},
    )


def write_release(
    files: dict[str, File], about: Description, folder: Path, others: Sequence[Output] = ()
) -> None:
    """Share each file that one of the `others` holds too, and copy the rest.

    So damage to the cache cannot reach a release. Only the encoder is too large to copy.
    """
    for name, file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if twin := intact_twin(others, name, file.digest):
            link_or_copy(twin, folder / name)
        else:
            place = link_or_copy if name.startswith("encoder/") else shutil.copyfile
            place(file.checked(), folder / name)
    write_json(folder / DESCRIPTION, about.as_json())


def intact_twin(releases: Sequence[Output], name: str, digest: str) -> Path | None:
    """The file of this name and digest in the latest of these releases that has it undamaged."""
    for release in reversed(releases):
        if release.digests.get(name) == digest:
            with suppress(DamagedError):
                return File(release.path / name, digest).checked()
    return None
