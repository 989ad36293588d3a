"""Bytes into text, for every file that users bring."""

import math

from charset_normalizer import from_bytes


def encoding_of(sample: bytes) -> str:
    matches = from_bytes(sample, cp_isolation=["utf_8", "gb18030", "utf_16"], threshold=math.inf)
    # A few words of UTF-8 can score better as GB18030, but the reverse hardly ever decodes.
    names = [name for match in matches for name in match.could_be_from_charset]
    return "utf-8" if "utf_8" in names or not names else names[0].replace("_", "-")


def text_lines(content: bytes) -> list[str]:
    """The lines of a small file. Raises ValueError if it is not text."""
    text = content.decode(encoding_of(content)).lstrip("\ufeff")
    if "\0" in text:
        raise ValueError("it is not text in UTF-8, GB18030 or UTF-16")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
