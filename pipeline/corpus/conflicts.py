"""Curated questions that have been given different answers."""

from collections import defaultdict
from collections.abc import Sequence

from ...storage.cache import File
from ...storage.pairs import Pair, read_pairs
from ...text.normalize import fingerprint, normalize_question
from ..readers.document import excerpt

SHOWN = 10


def describe_conflicts(curated: Sequence[File]) -> list[str]:
    """Lines for the summary. Case, script and punctuation do not make another question."""
    answers: dict[str, dict[str, Pair]] = defaultdict(dict)
    for pair in (pair for file in curated for pair in read_pairs(file.checked())):
        question = fingerprint(normalize_question(pair.context))
        answers[question].setdefault("".join(pair.response.split()), pair)
    conflicts = [list(pairs.values()) for pairs in answers.values() if len(pairs) > 1]
    if not conflicts:
        return []
    lines = [f"Questions with different answers: {len(conflicts):,}. The first answer is given."]
    for pairs in conflicts[:SHOWN]:
        given = " or ".join(f"“{excerpt(pair.response)}” ({pair.source})" for pair in pairs[:3])
        lines.append(f"  {excerpt(pairs[0].context)} → {given}")
    if len(conflicts) > SHOWN:
        lines.append(f"  and {len(conflicts) - SHOWN:,} more")
    return lines
