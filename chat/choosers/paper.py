"""The paper's choosers: pre-screening and post-ranking, and the generator on its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...text.terms import characters, hit_stop_words, terms
from ...text.tfidf import Occurrences
from ...text.wording import Wording
from ..turn import Candidate, Choice, SearchScope, Turn

MIN_LENGTH = 3  # a generated reply must have more characters than this
KINDS = {"retrieved": "检索", "generated": "生成"}


@dataclass(frozen=True)
class PostRanking:
    either: bool = False  # the formula's "or", in place of the prose's "and"
    remove_stop_words: bool = True

    def score(
        self, scope: SearchScope, turns: Sequence[Turn], replies: Sequence[Sequence[Candidate]]
    ) -> None:
        tfidf = scope.assets.tfidf("words")
        stop_words = hit_stop_words() if self.remove_stop_words else frozenset()
        for turn, candidates in zip(turns, replies, strict=True):
            query = terms(turn.words, stop_words)
            texts = [terms(candidate.words, stop_words) for candidate in candidates]
            cosines = tfidf.cosines(query, texts, Occurrences.of_terms)
            for candidate, cosine in zip(candidates, cosines.tolist(), strict=True):
                candidate.score = cosine

    def choose(self, scope: SearchScope, turn: Turn) -> Choice:
        retrieved, generated = (pre_screen(turn, kind) for kind in ("retrieved", "generated"))
        if not (retrieved and generated):
            winner = retrieved or generated or turn.candidates[0]
            why = Wording(
                f"There was only a {winner.source} reply to take.",
                f"只有{KINDS[winner.source]}的回复可选。",
            )
            return Choice(winner, why)
        length = len(characters(generated.text))
        long, closer = length > MIN_LENGTH, generated.score > retrieved.score
        replaces = (long or closer) if self.either else (long and closer)
        winner = generated if replaces else retrieved
        why = Wording(
            f"The best generated reply has {length} characters ({'' if long else 'not '}over "
            f"{MIN_LENGTH}) and is {'' if closer else 'no '}more similar to the query than the "
            f"best retrieved one ({generated.score:.3f} against {retrieved.score:.3f}), "
            f"so the {winner.source} reply wins.",
            f"最佳的生成回复有 {length} 个字（{'' if long else '不'}超过 {MIN_LENGTH} 个），"
            f"与消息的相似度{'' if closer else '不'}高于最佳的检索回复"
            f"（{generated.score:.3f} 对 {retrieved.score:.3f}），"
            f"所以选用{KINDS[winner.source]}的回复。",
        )
        return Choice(winner, why)


def pre_screen(turn: Turn, kind: str) -> Candidate | None:
    """The best candidate of a kind. Ties go to the nearest context, or to the query's own."""
    generated = kind == "generated"
    rivals = [c for c in turn.candidates if (c.source == "generated") == generated]
    best = max(rivals, key=lambda candidate: candidate.score, default=None)
    if best:
        best.note = Wording(f"best {kind}", f"最佳的{KINDS[kind]}回复")
    return best


@dataclass(frozen=True)
class Likelihood:
    """Mean log-probability per token, as beams are compared."""

    network: str = "generator"

    def score(
        self, scope: SearchScope, turns: Sequence[Turn], replies: Sequence[Sequence[Candidate]]
    ) -> None:
        pairs = [(t, c) for t, candidates in zip(turns, replies, strict=True) for c in candidates]
        totals, lengths = scope.assets.generator(self.network).log_likelihoods(
            [turn.words for turn, _ in pairs], [candidate.words for _, candidate in pairs]
        )
        for (_, candidate), score in zip(pairs, np.divide(totals, lengths).tolist(), strict=True):
            candidate.score = score

    def choose(self, scope: SearchScope, turn: Turn) -> Choice:
        why = Wording("It is the beam's best reply to the query.", "它是束搜索给出的最佳回复。")
        return Choice(turn.candidates[0], why)
