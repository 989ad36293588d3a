"""Take forgotten text out of settings, in each form in which they are kept.

A list loses the items that hold it, and any other setting goes back to its default. A blocked word
can go too, since what is forgotten is never said. Numbers, fixed choices and paths are left alone.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, TypeVar, get_args, get_origin

from ..storage.description import Description
from ..storage.forgotten import Forgotten
from .load import FIELDS, PATHS, SECTIONS, parse_value
from .section import Section

S = TypeVar("S", bound=Section)
# Stands for the name in `read.speaker`. With no name, a run would read every speaker's replies.
FORGOTTEN_SPEAKER = "(forgotten)"


def is_free_text(annotation: Any) -> bool:
    """Whether a setting of this type can hold someone's words."""
    if get_origin(annotation) is Literal:
        return False
    return annotation is str or any(map(is_free_text, get_args(annotation)))


def holds_words(key: str) -> bool:
    """Whether a setting is text. A path only names a file."""
    return key in FIELDS and key not in PATHS and is_free_text(FIELDS[key].annotation)


def quotes(value: Any, forgotten: Forgotten) -> bool:
    """Whether a value, or anything inside it, holds forgotten text."""
    if isinstance(value, dict):
        return quotes(list(value.items()), forgotten)
    if isinstance(value, list | tuple):
        return any(quotes(item, forgotten) for item in value)
    return isinstance(value, str | int) and forgotten.quoted_in(str(value))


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
    section = next((name for name, each in SECTIONS.items() if each is kind), None)
    for key, field in kind.model_fields.items():
        if holds_words(f"{section}.{key}") and quotes(values.get(key), forgotten):
            rest = remainder(values[key], forgotten)
            scrubbed[key] = field.get_default(call_default_factory=True) if rest is None else rest
    return scrubbed


def scrub_section(section: S, forgotten: Forgotten) -> S:
    """A section, or all the settings with their sections."""
    inner = {k: scrub_section(v, forgotten) for k, v in section if isinstance(v, Section)}
    return section.model_copy(update=scrub_values(type(section), dict(section), forgotten) | inner)


def scrub_description(description: Description, forgotten: Forgotten) -> Description:
    """A release's description, which holds two sections."""
    return replace(
        description,
        chat=scrub_values(SECTIONS["chat"], description.chat, forgotten),
        triage=scrub_values(SECTIONS["triage"], description.triage, forgotten),
    )


def scrub_choices(choices: Iterable[str], forgotten: Forgotten) -> list[str]:
    """`section.key=value` strings, as `--set` takes them."""
    scrubbed = []
    for choice in choices:
        key, _, text = (part.strip() for part in choice.partition("="))
        value = parse_value(key.lower(), text)
        if not (holds_words(key.lower()) and quotes(value, forgotten)):
            scrubbed.append(choice)
        elif key.lower() == "read.speaker":
            scrubbed.append(f"{key}={FORGOTTEN_SPEAKER}")
        elif (rest := remainder(value, forgotten)) is not None:
            scrubbed.append(f"{key}={json.dumps(rest, ensure_ascii=False)}")
    return scrubbed
