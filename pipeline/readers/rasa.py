"""A Rasa 2 or 3 project: each intent's examples, with the response that answers it."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from ...storage.errors import UserError
from ...storage.pairs import Pair
from .document import Document
from .faq_rows import answer_pairs
from .nested import invalid_yaml

Fields = dict[str, Any]

MAX_CHARACTERS = 5_000_000  # a file is loaded whole
DATA = re.compile(r"^(?:nlu|responses|rules|stories|intents):\s*(?:#.*)?$", re.MULTILINE)
SIGNS = re.compile(r"\butter_|^ *- (?:intent|rule|story|synonym|regex|lookup):", re.MULTILINE)
SETUP_FILES = ("config.yml", "credentials.yml", "endpoints.yml")
ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]*\)|\{[^{}]*\}|\[\{[^\[\]]*\}\])")
SLOT = re.compile(r"(?<!\{)\{\w+\}")


def is_rasa(document: Document) -> bool:
    if document.name in SETUP_FILES:
        return "conversations:" not in document.head
    return bool(DATA.search(document.head) and SIGNS.search(document.head))


def read_rasa(documents: Sequence[Document]) -> Iterator[Pair]:
    """A project's files are read together, as its examples and responses often lie apart."""
    files = [(each, load(each)) for each in documents if each.name not in SETUP_FILES]
    responses: Fields = {}
    for _, data in files:
        responses |= data["responses"] if isinstance(data.get("responses"), dict) else {}
    if not responses or not any(data.get("nlu") for _, data in files):
        raise UserError(
            f"{documents[0].name} is only a part of a Rasa project. Name the project's folder, "
            "or both the file with `nlu` and the file with `responses`."
        )
    actions: dict[str, list[str]] = {}
    for kind in ("stories", "rules"):  # a rule overrides a story
        for _, data in files:
            actions |= dict(filter(None, map(opening, mappings(data.get(kind)))))
    for document, data in files:
        document.unit = "intent"
        for number, item in enumerate(mappings(data.get("nlu")), 1):
            if isinstance(intent := item.get("intent"), str):
                names = actions.get(intent, [f"utter_{intent}"])
                messages = [variations(document, responses.get(name)) for name in names]
                if len(messages) > 1 and all(messages):
                    messages = [["\n".join(texts[0] for texts in messages)]]
                answers = messages[0] if all(messages) else []
                yield from answer_pairs(document, number, examples(item.get("examples")), answers)


def load(document: Document) -> Fields:
    """A file's content, with every value as text."""
    import yaml

    with document.text() as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"{document.name} has over {MAX_CHARACTERS:,} characters. Split it.")
    try:
        data = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise invalid_yaml(document, error) from None
    return data if isinstance(data, dict) else {}


def mappings(value: Any) -> list[Fields]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def opening(story: Fields) -> tuple[str, list[str]] | None:
    """The intent that opens a story or rule, and its actions. Later steps depend on context."""
    steps = mappings(story.get("steps"))
    if story.get("condition") or not steps or not isinstance(steps[0].get("intent"), str):
        return None
    actions = takewhile(lambda step: isinstance(step.get("action"), str), steps[1:])
    names = [step["action"] for step in actions if step["action"].startswith("utter_")]
    return (steps[0]["intent"], names) if names else None


def examples(value: Any) -> list[str]:
    """An intent's examples, without the marks around entities: `[北京](city)`."""
    if isinstance(value, str):
        texts = re.findall(r"^ *- ?(.*)", value, re.MULTILINE)
    else:
        items = value if isinstance(value, list) else []
        texts = [item.get("text") if isinstance(item, dict) else item for item in items]
    return [ENTITY.sub(r"\1", text) for text in texts if isinstance(text, str)]


def variations(document: Document, response: Any) -> list[str]:
    """The texts of a response that hold for anyone, on any channel."""
    texts: list[str] = []
    for each in sorted(mappings(response), key=lambda each: "channel" in each):
        text = each.get("text")
        if not isinstance(text, str) or each.get("condition") or SLOT.search(text):
            document.skip("responses that need a slot or have no text")
        elif "channel" not in each or not texts:
            document.skip("pictures and buttons", len(each.keys() & {"image", "buttons"}))
            texts.append(text.strip())
    return texts
