"""Remember what a function gives for short texts."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

T = TypeVar("T")


def remembering(work: Callable[[str], T], texts: int, longest: int) -> Callable[[str], T]:
    """`work`, with a memo of the latest texts. Long ones would let queries fill the memory."""
    memo = lru_cache(texts)(work)
    return lambda text: memo(text) if len(text) <= longest else work(text)
