"""A curated sheet, and how a message compares with its most similar rows."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from .concepts import concepts_of, in_plain_words
from .difference import Difference
from .encoder import SentenceEncoder
from .grams import COLUMNS, gram_matrix, label_matrix, letters_of, unit_rows
from .logistic import Features

SHORTLIST = 5
ANSWER_WEIGHT = 0.4  # against the question's, in finding the rows
MAX_CHARACTERS = 200  # of a message, a question or an answer, for comparing them


class Comparison(NamedTuple):
    """A message beside one row."""

    row: int
    difference: Difference
    distances: list[float]  # each makes it less likely that the message asks that question


def features_of(comparisons: Sequence[Comparison]) -> Features:
    labels = label_matrix([each.difference.labels() for each in comparisons])
    return Features(labels, np.array([each.distances for each in comparisons], "f4"))


class Spelling:
    """TF-IDF cosines with some texts, over single characters and pairs."""

    def __init__(self, texts: Sequence[str]) -> None:
        grams = gram_matrix(texts, (1, 2))
        self.idf = (
            np.log((len(texts) + 2) / (np.bincount(grams.indices, None, COLUMNS) + 1), dtype="f4")
            + 1
        )
        grams.data = self.idf[grams.indices]
        self.postings = unit_rows(grams).T.tocsr()

    def __call__(self, queries: Sequence[str]) -> np.ndarray:
        """[queries, texts]"""
        grams = gram_matrix(queries, (1, 2))
        grams.data = self.idf[grams.indices]
        return (unit_rows(grams) @ self.postings).toarray()


class Sheet:
    def __init__(
        self, questions: Sequence[str], answers: Sequence[str], encoder: SentenceEncoder | None
    ) -> None:
        self.questions, self.answers = map(shortened, (questions, answers))
        self.by_question = Spelling([*map(in_plain_words, self.questions)])
        self.by_answer = Spelling([*map(letters_of, self.answers)])
        self.encoder = encoder
        self.vectors = (
            np.array([encoder(self.questions), encoder(self.answers)]) if encoder else None
        )

    def similarities(self, messages: Sequence[str]) -> np.ndarray:
        """[messages, by spelling and by meaning, with the question and with the answer, rows]"""
        questions = self.by_question([*map(in_plain_words, messages)])
        measures = [np.stack([questions, self.by_answer([*map(letters_of, messages)])], 1)]
        if self.encoder and self.vectors is not None:
            measures.append(np.einsum("md,srd->msr", self.encoder(messages), self.vectors))
        return np.stack(measures, 1)

    def difference(self, message: str, row: int) -> Difference:
        texts = message[:MAX_CHARACTERS], self.questions[row], self.answers[row]
        return Difference(*map(concepts_of, texts))

    def compare(
        self, messages: Sequence[str], visible: np.ndarray, most: int = SHORTLIST
    ) -> list[list[Comparison]]:
        """Each message beside the most similar of the visible rows, the nearest first."""
        found = zip(messages, self.similarities(shortened(messages)), strict=True)
        return [[*islice(self.shortlist(*each, visible), most)] for each in found]

    def shortlist(
        self, message: str, cosines: np.ndarray, visible: np.ndarray
    ) -> Iterator[Comparison]:
        overall = (cosines[:, 0] + ANSWER_WEIGHT * cosines[:, 1]).sum(0)
        order = np.argsort(-overall, kind="stable")
        rows = order[visible[order]][:SHORTLIST].tolist()
        names = {row: {c.name for c in concepts_of(self.questions[row])} for row in rows}
        # An answer may be 可以。, so it counts only where it is nearer than its question.
        gaps = 1 - np.concatenate([cosines[:, 0, rows], cosines[:, :, rows].max(1)])
        for row, own in zip(rows, gaps.T.tolist(), strict=True):
            difference = self.difference(message, row)
            siblings = [names[other] for other in rows if other != row]
            behind = overall[rows[0]] - overall[row]
            yield Comparison(row, difference, [*own, behind, *difference.distances(siblings)])


def shortened(texts: Sequence[str]) -> list[str]:
    return [text[:MAX_CHARACTERS] for text in texts]
