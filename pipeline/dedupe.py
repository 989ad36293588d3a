"""The cleaning rules that need the whole corpus."""

import numpy as np
import pandas as pd

from ..settings.clean import DedupeSettings
from ..text.normalize import fingerprint


def duplicate_reasons(pairs: pd.DataFrame, settings: DedupeSettings) -> pd.Series:
    """Why each row goes, or "" to keep it. Each rule sees only the rows that are still kept."""
    context, near_context = text_ids(pairs["context"])
    response, near_response = text_ids(pairs["response"])
    count = len(pairs)
    copies = max(settings.max_reply_copies, int(settings.max_reply_share * count))
    floods = settings.max_reply_copies and count >= settings.large_corpus
    # A reason, the rows' groups, and how many rows of a group stay (0 for all).
    rules = [
        ("duplicate", context * count + response, int(settings.duplicate)),
        ("near_duplicate", near_context * count + near_response, int(settings.near_duplicate)),
        ("context_cap", near_context, settings.max_per_context),
        ("flooding_reply", near_response, copies if floods else 0),
    ]
    reasons = np.full(count, "", dtype=object)
    kept = np.arange(count)
    for reason, groups, limit in rules:
        if limit:
            over = pd.Series(kept).groupby(groups[kept], sort=False).cumcount().to_numpy() >= limit
            reasons[kept[over]] = reason
            kept = kept[~over]
    return pd.Series(reasons, index=pairs.index, name="reason", dtype="str")


def text_ids(texts: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Per row, a number for its text and one for its fingerprint."""
    exact, distinct = pd.factorize(texts)
    near, _ = pd.factorize(
        np.array([fingerprint(text) for text in distinct.tolist()], dtype=object)
    )
    return exact.astype(np.int64), near[exact].astype(np.int64)
