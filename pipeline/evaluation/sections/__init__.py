"""The report's sections, in their order. Their own words are `Wording`s, so in both languages."""

from . import paper, replies, scores, seeds, training
from .section import Found, Section

OF_TRAINING = (training.timing, training.curves, training.audit, training.funnel)
OF_SCORED_RUN = (
    scores.main_scores,
    scores.more_scores,
    scores.differences,
    scores.history,
    scores.plot,
    paper.published,
    paper.claims,
    paper.evidence,
    paper.ablations,
    seeds.scores_by_seed,
    seeds.claims_by_seed,
    replies.triage,
    replies.sources,
    replies.examples,
    scores.perplexity,
    *OF_TRAINING,
    scores.signatures,
)


def named_sections(found: Found) -> dict[str, Section]:
    """The sections that have something to show, by the names that their tables' files take."""
    builders = OF_SCORED_RUN if found["table"] else OF_TRAINING
    built = {build.__name__.replace("_", "-"): build(found) for build in builders}
    return {name: section for name, section in built.items() if section.rows or section.charts}
