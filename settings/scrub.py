"""Take forgotten text out of settings, in each form in which they are kept.

A list loses the items that hold it, and any other setting goes back to its default. A blocked word
can go too, since what is forgotten is never said. Numbers, fixed choices and paths are left alone.
"""

import json
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any, Literal, TypeVar, get_args, get_origin

from ..storage.forgotten import Forgotten
from .load import FIELDS, SECTIONS, parse_value
from .section import Section

S = TypeVar("S", bound=Section)


def is_free_text(annotation: Any) -> bool:
    """Whether a setting of this type can hold someone's words."""
    if get_origin(annotation) is Literal:
        return False
    return annotation is str or any(map(is_free_text, get_args(annotation)))


def quotes(value: Any, forgotten: Forgotten) -> bool:
    """Whether a value, or anything inside it, holds forgotten text. A path only names a file."""
    if isinstance(value, dict):
        return quotes(list(value.items()), forgotten)
    if isinstance(value, list | tuple):
        return any(quotes(item, forgotten) for item in value)
    is_text = isinstance(value, str | int) and not PurePath(str(value)).is_absolute()
    return is_text and forgotten.quoted_in(str(value))


def remainder(value: Any, forgotten: Forgotten) -> Any:
    """What is left of a value that quotes forgotten text. None for a single text."""
    if isinstance(value, dict):
        return dict(remainder(list(value.items()), forgotten))
    if isinstance(value, list | tuple):
        return [item for item in value if not quotes(item, forgotten)]
    return None


def scrub_values(kind: type[Section], values: dict[str, Any], forgotten: Forgotten) -> dict:
    """A section's values, by key."""
    scrubbed = dict(values)
    for key, field in kind.model_fields.items():
        if is_free_text(field.annotation) and quotes(values.get(key), forgotten):
            rest = remainder(values[key], forgotten)
            scrubbed[key] = field.get_default(call_default_factory=True) if rest is None else rest
    return scrubbed


def scrub_section(section: S, forgotten: Forgotten) -> S:
    """A section, or all the settings with their sections."""
    inner = {k: scrub_section(v, forgotten) for k, v in section if isinstance(v, Section)}
    return section.model_copy(update=scrub_values(type(section), dict(section), forgotten) | inner)


def scrub_description(description: dict[str, Any], forgotten: Forgotten) -> dict[str, Any]:
    """A release's description, which holds some sections under their names."""
    return {
        name: scrub_values(SECTIONS[name], value, forgotten) if name in SECTIONS else value
        for name, value in description.items()
    }


def scrub_choices(choices: Iterable[str], forgotten: Forgotten) -> list[str]:
    """`section.key=value` strings, as `--set` takes them."""
    scrubbed = []
    for choice in choices:
        key, _, text = (part.strip() for part in choice.partition("="))
        field, value = FIELDS.get(key.lower()), parse_value(key.lower(), text)
        if not (field and is_free_text(field.annotation) and quotes(value, forgotten)):
            scrubbed.append(choice)
        elif (rest := remainder(value, forgotten)) is not None:
            scrubbed.append(f"{key}={json.dumps(rest, ensure_ascii=False)}")
    return scrubbed
