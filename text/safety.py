"""What a bot must not say: abuse, obscenity, adverts and personal data."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from .normalize import rewrite


@cache
def word_list(name: str) -> re.Pattern[str]:
    lines = Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return re.compile("|".join(line for line in lines if line and not line.startswith("#")))


def is_listed(name: str, text: str) -> bool:
    return word_list(name).search(unicodedata.normalize("NFKC", text).lower()) is not None


def is_abusive(text: str) -> bool:
    return is_listed("abuse", text)


def is_advert(text: str) -> bool:
    return is_listed("adverts", text)


def unsafe_reason(text: str) -> str | None:
    """`personal_data` or `abuse` if the text, raw or normalised, should not be served."""
    normalised, fired = rewrite(text, off=("repost_chains",))
    if fired & {"personal_data", "mentions"}:
        return "personal_data"
    return "abuse" if is_abusive(normalised) else None
