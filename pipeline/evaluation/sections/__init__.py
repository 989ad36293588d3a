"""The report's sections, in their order. Their own words are `Wording`s, so in both languages."""

from . import paper, replies, scores, training
from .section import Found, Section

OF_TRAINING = (training.timing, training.curves, training.audit, training.funnel)
OF_SCORED_RUN = (
    scores.main_scores,
    scores.more_scores,
    scores.differences,
    scores.plot,
    paper.published,
    paper.claims,
    paper.evidence,
    paper.ablations,
    replies.triage,
    replies.sources,
    replies.examples,
    scores.perplexity,
    *OF_TRAINING,
    scores.signatures,
)


def sections(found: Found) -> list[Section]:
    """The sections that have something to show."""
    built = (build(found) for build in (OF_SCORED_RUN if found["table"] else OF_TRAINING))
    return [section for section in built if section.rows or section.charts]
