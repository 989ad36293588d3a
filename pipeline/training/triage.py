"""The `triage` stage: fit what decides whether a message may get small talk.

It is several cached jobs, so that editing the sheet encodes nothing but the sheet again.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os.path import commonpath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...chat.triage import CLASSIFIERS, MATCHERS, SHEET_VECTORS
from ...settings.triage import TriageSettings
from ...storage.cache import File, Output, checked_paths
from ...storage.files import read_json, write_json
from ...storage.links import link_or_copy
from ...storage.releases import Release
from ..runtime.recipe import Recipe, digests
from ..runtime.request import RequestedRun
from ..runtime.run import Result
from .sentence_encoder import pretrained_encoder, write_encoder

if TYPE_CHECKING:
    from ...chat.triage.encoder import SentenceEncoder

Files = Mapping[str, File]  # by their names in a release
VECTORS = "vectors.safetensors"
WITHOUT_ENCODER = "on characters alone, without a sentence encoder, so it knows fewer wordings"


def triage(run: RequestedRun, split: Result) -> Result:
    outputs = encoder_outputs(run)
    encoder = triage_files(outputs)

    def job(write: Callable[..., None], *arguments: Any) -> Output:
        recipe = Recipe("triage", [write.__name__, digests(arguments)], modules=[__name__])
        outputs.append(run.cached(recipe, partial(write, *arguments)))
        return outputs[-1]

    def encoded(texts: File | str, name: str = VECTORS) -> list[File]:
        if not encoder:
            return []
        run.progress(len(outputs) / 9, "encoding the examples, the corpus's sample and the sheet")
        return [job(write_vectors, encoder, texts, name).file(name)]

    corpus = split.outputs[-1]
    rows = corpus.json("counts.json")["curated"]
    texts = job(write_texts, corpus.file("pairs.parquet"))
    examples = encoded("examples")
    vectors = examples + encoded(texts.file("contexts.json"))
    if rows:
        practice = encoded("practice")
        job(write_matchers, encoder, [*examples, *practice])
        vectors += encoded(texts.file("sheet.json"), SHEET_VECTORS)
    declined = run.settings.triage.declined_examples
    job(write_classifiers, encoder, vectors, texts.file("user.json"), declined)
    how = f"with {run.settings.triage.encoder}" if encoder else WITHOUT_ENCODER
    return Result.of(*outputs, summary=f"{rows:,} curated rows; {how}")


def encoder_outputs(run: RequestedRun) -> list[Output]:
    """The sentence encoder as a release holds it, unless the run goes without one."""
    settings, base = run.settings.triage, run.base
    is_sample = not run.workspace.has_data(run.sources)
    model = pretrained_encoder(run.settings)
    if not model or (is_sample and "encoder" not in settings.model_fields_set):
        return []
    if base and not model.at_hand() and encoder_of(base) == encoder_name(settings):
        # A refresh needs neither the hub's cache nor the folder that the model came from.
        kept = {name: file for name, file in base.files.items() if name.startswith("encoder/")}
        return [run.cached(Recipe("triage", digests(kept)), partial(write_links, kept))]
    source = model.fetch(run)
    recipe = Recipe("triage", model.version(source), modules=[write_encoder.__module__])
    return [run.cached(recipe, partial(write_encoder, source))]


def encoder_name(settings: TriageSettings) -> str:
    """What a release calls its encoder: the last part of a hub id or a folder, and so no path."""
    return Path(settings.encoder).name


def encoder_of(release: Release) -> str | None:
    holds_one = any(name.startswith("encoder/") for name in release.files)
    return release.description.triage["encoder"] if holds_one else None


def triage_files(outputs: Sequence[Output]) -> dict[str, File]:
    """The files that go into a release, by their names there."""
    return {
        name: output.file(name)
        for output in outputs
        for name in output.digests
        if name.startswith(("encoder/", "triage/"))
    }


def write_links(files: Files, folder: Path) -> None:
    for name, file in files.items():
        link_or_copy(file.checked(), folder / name)


def write_texts(pairs: File, folder: Path) -> None:
    """What the user's data teaches, and each part of it that is encoded on its own."""
    from ...chat.triage.curated import read_sheet
    from ...chat.triage.fitting import UserTexts
    from ...chat.triage.sheet import shortened

    user = UserTexts.read(pairs.checked())
    write_json(folder / "user.json", user)
    write_json(folder / "contexts.json", user.contexts)
    write_json(
        folder / "sheet.json", shortened([text for side in read_sheet(pairs.path) for text in side])
    )


def write_vectors(encoder: Files, texts: File | str, name: str, folder: Path) -> None:
    """Encode the texts of a file, or the project's own "examples" or "practice" sheets."""
    from ...chat.triage.fitting import example_texts, practice_texts
    from ...chat.triage.vectors import save_vectors

    own = {"examples": example_texts, "practice": practice_texts}
    listed = own[texts]() if isinstance(texts, str) else read_json(texts.checked())
    model = open_encoder(encoder, [])
    assert model
    save_vectors(listed, model(listed), made(folder / name))


def write_matchers(encoder: Files, vectors: list[File], folder: Path) -> None:
    from ...chat.triage.fitting import fit_matchers
    from ...chat.triage.logistic import save_models

    save_models(fit_matchers(open_encoder(encoder, vectors)), made(folder / MATCHERS))


def write_classifiers(
    encoder: Files, vectors: list[File], user: File, declined_examples: list[str], folder: Path
) -> None:
    from ...chat.triage.fitting import UserTexts, fit_classifiers
    from ...chat.triage.logistic import save_models

    texts = UserTexts(*read_json(user.checked()))
    models = fit_classifiers(texts, declined_examples, open_encoder(encoder, vectors))
    save_models(models, made(folder / CLASSIFIERS))


def open_encoder(encoder: Files, vectors: list[File]) -> "SentenceEncoder | None":
    from ...chat.triage.encoder import load_encoder
    from ...chat.triage.vectors import StoredVectors

    if not encoder:
        return None
    folder = Path(commonpath(checked_paths([*encoder.values()])))
    return StoredVectors(load_encoder(folder), checked_paths(vectors))


def made(path: Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    return path
