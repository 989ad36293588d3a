"""The `triage` stage: fit what decides whether a message may get small talk.

It is several cached jobs, so that editing an answer encodes nothing else again, and fits nothing.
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
from ...storage.released_pairs import pair_files, read_sheet
from ...storage.releases import Release
from ..runtime.recipe import Recipe, digests
from ..runtime.request import RequestedRun
from ..runtime.run import Result
from .sentence_encoder import pretrained_encoder, write_encoder

if TYPE_CHECKING:
    from ...chat.triage.encoder import SentenceEncoder

Files = Mapping[str, File]  # by their names in a release
VECTORS = "vectors.safetensors"
BASIS = "triage/basis.json"  # a digest of what the models were fitted on
MODELS = (CLASSIFIERS, MATCHERS, BASIS)
WITHOUT_ENCODER = "on characters alone, without a sentence encoder, so it knows fewer wordings"


def triage(run: RequestedRun, split: Result) -> Result:
    outputs = encoder_outputs(run)
    encoder, live = triage_files(outputs), run.base.files if run.base else {}

    def job(write: Callable[..., None], *arguments: Any, **unkeyed: Any) -> Output:
        recipe = Recipe("triage", [write.__name__, digests(arguments)], modules=[__name__])
        outputs.append(run.cached(recipe, partial(write, *arguments, **unkeyed)))
        return outputs[-1]

    def encoded(texts: File | str, name: str = VECTORS) -> list[File]:
        if not encoder:
            return []
        run.progress(len(outputs) / 9, "encoding the examples, the corpus's sample and the sheet")
        known = known_vectors(live, encoder) if name == SHEET_VECTORS else []
        return [job(write_vectors, encoder, texts, name, known=known).file(name)]

    stored = pair_files(live | split.output.files)
    sheet, declined = job(write_sheet, stored), run.settings.triage.declined_examples
    questions, rows = sheet.file("questions.json"), split.output.json("counts.json")["curated"]
    if rows:
        encoded(sheet.file("sheet.json"), SHEET_VECTORS)
    # The corpus is left out: as with the networks, only a full run learns from new pairs.
    basis = Recipe("triage", digests([encoder, questions]), declined, [__name__]).key
    if BASIS not in live or read_json(live[BASIS].checked()) != basis:
        contexts = job(write_contexts, stored[-1]).file("contexts.json")
        examples = encoded("examples")
        if rows:
            job(write_matchers, encoder, examples + encoded("practice"))
        vectors = examples + encoded(contexts)
        job(write_classifiers, encoder, vectors, contexts, questions, declined, basis)
    how = f"with {run.settings.triage.encoder}" if encoder else WITHOUT_ENCODER
    return Result.of(*outputs, summary=f"{rows:,} curated rows; {how}")


def known_vectors(live: Files, encoder: Files) -> list[File]:
    """The live release's vectors of its sheet, if this encoder made them."""
    is_same = digests(encoder_files(live)) == digests(encoder)
    return [live[SHEET_VECTORS]] if is_same and SHEET_VECTORS in live else []


def encoder_files(files: Files) -> dict[str, File]:
    return {name: file for name, file in files.items() if name.startswith("encoder/")}


def encoder_outputs(run: RequestedRun) -> list[Output]:
    """The sentence encoder as a release holds it, unless the run goes without one."""
    settings, base = run.settings.triage, run.base
    is_sample = not run.workspace.has_data(run.sources)
    model = pretrained_encoder(run.settings)
    if not model or (is_sample and "encoder" not in settings.model_fields_set):
        return []
    if base and not model.at_hand() and encoder_of(base) == encoder_name(settings):
        # A refresh needs neither the hub's cache nor the folder that the model came from.
        kept = encoder_files(base.files)
        return [run.cached(Recipe("triage", digests(kept)), partial(write_links, kept))]
    source = model.fetch(run)
    recipe = Recipe("triage", model.version(source), modules=[write_encoder.__module__])
    return [run.cached(recipe, partial(write_encoder, source))]


def encoder_name(settings: TriageSettings) -> str:
    """What a release calls its encoder: the last part of a hub id or a folder, and so no path."""
    return Path(settings.encoder).name


def encoder_of(release: Release) -> str | None:
    return release.description.triage["encoder"] if encoder_files(release.files) else None


def triage_files(outputs: Sequence[Output], live: Release | None = None) -> dict[str, File]:
    """The files that go into a release. Unless models were fitted, they are the live release's."""
    made = {name: file for output in outputs for name, file in output.files.items()}
    if live and BASIS not in made:
        made |= {name: live.files[name] for name in MODELS if name in live.files}
    return {name: file for name, file in made.items() if name.startswith(("encoder/", "triage/"))}


def write_links(files: Files, folder: Path) -> None:
    for name, file in files.items():
        link_or_copy(file.checked(), folder / name)


def write_contexts(pairs: File, folder: Path) -> None:
    from ...chat.triage.fitting import corpus_sample

    write_json(folder / "contexts.json", corpus_sample(pairs.checked()))


def write_sheet(stored: list[File], folder: Path) -> None:
    """The questions, which are learnt, and all the texts, which are encoded."""
    questions, answers = read_sheet(stored)
    write_json(folder / "questions.json", questions)
    write_json(folder / "sheet.json", [*questions, *answers])


def write_vectors(
    encoder: Files, texts: File | str, name: str, folder: Path, known: list[File]
) -> None:
    """Encode the texts of a file, or the project's own "examples" or "practice" sheets."""
    from ...chat.triage.fitting import example_texts, practice_texts
    from ...chat.triage.sheet import shortened
    from ...chat.triage.vectors import save_vectors

    own = {"examples": example_texts, "practice": practice_texts}
    listed = own[texts]() if isinstance(texts, str) else read_json(texts.checked())
    listed = shortened(listed) if name == SHEET_VECTORS else listed
    model = open_encoder(encoder, known)
    assert model
    save_vectors(listed, model(listed), made(folder / name))


def write_matchers(encoder: Files, vectors: list[File], folder: Path) -> None:
    from ...chat.triage.fitting import fit_matchers
    from ...chat.triage.logistic import save_models

    save_models(fit_matchers(open_encoder(encoder, vectors)), made(folder / MATCHERS))


def write_classifiers(
    encoder: Files,
    vectors: list[File],
    contexts: File,
    questions: File,
    declined_examples: list[str],
    basis: str,
    folder: Path,
) -> None:
    from ...chat.triage.fitting import UserTexts, fit_classifiers
    from ...chat.triage.logistic import save_models

    texts = UserTexts(read_json(contexts.checked()), read_json(questions.checked()))
    models = fit_classifiers(texts, declined_examples, open_encoder(encoder, vectors))
    save_models(models, made(folder / CLASSIFIERS))
    write_json(folder / BASIS, basis)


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
