"""A release's triage models, and what they make of a message."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...storage.released_pairs import PAIRS, pair_files, read_sheet
from ...text.normalize import normalize_question
from ..assets import ReleaseAssets
from ..turn import SearchScope
from . import CLASSIFIERS, MATCHERS, SHEET_VECTORS
from .classifier import classify
from .curated import CuratedQuestions, Matches
from .encoder import SentenceEncoder, load_encoder
from .logistic import Logistic, load_models
from .vectors import StoredVectors


@dataclass(frozen=True)
class Message:
    """A user's message, with all that the steps decide on."""

    text: str
    history: Sequence[str]
    kinds: dict[str, float]  # the probability of each
    matches: Matches
    sheet: CuratedQuestions | None


class TriageModels:
    def __init__(self, assets: ReleaseAssets) -> None:
        self.encoder: SentenceEncoder | None = None
        if assets.has("encoder"):
            vectors = assets.paths(*(name for name in assets.files if name == SHEET_VECTORS))
            self.encoder = StoredVectors(assets.load("encoder", load_encoder), vectors)
        self.models = stored_models(assets) or fitted_models(assets)
        self.sheet = None
        if assets.corpus.curated.any():
            rows = read_sheet(pair_files(assets.files))
            self.sheet = CuratedQuestions(*rows, self.models, self.encoder)

    @classmethod
    def of(cls, assets: ReleaseAssets) -> "TriageModels":
        return assets.once("triage", lambda: cls(assets))

    def read(
        self, scope: SearchScope, texts: Sequence[str], histories: Sequence[Sequence[str]]
    ) -> list[Message]:
        # Nothing is cut, as it is from a query: a cry for help may follow a //@.
        texts = [*map(normalize_question, texts)]
        kinds = classify(texts, self.models, self.encoder)
        matches = [Matches() for _ in texts]
        if self.sheet:
            matches = self.sheet.match(texts, histories, scope.visible.rows)
        found = zip(texts, histories, kinds, matches, strict=True)
        return [Message(*each, self.sheet) for each in found]


def stored_models(assets: ReleaseAssets) -> dict[str, Logistic]:
    paths = assets.paths(*(name for name in assets.files if name in (CLASSIFIERS, MATCHERS)))
    return {name: model for path in paths for name, model in load_models(path).items()}


def fitted_models(assets: ReleaseAssets) -> dict[str, Logistic]:
    """For a release of format version 1, which has none. They work on characters alone."""
    from .fitting import UserTexts, corpus_sample, fit_classifiers, fit_matchers

    questions, _ = read_sheet(pair_files(assets.files))
    user = UserTexts(corpus_sample(assets.files[PAIRS].checked()), questions)
    return fit_classifiers(user, (), None) | (fit_matchers(None) if user.questions else {})
