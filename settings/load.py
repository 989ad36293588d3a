"""Combine the preset, `huiying.toml`, `HUIYING_*` variables and `--set`, weakest first."""

import os
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import Field, ValidationError

from ..storage.errors import UserError
from .bot import ChatSettings, SplitSettings
from .clean import CleanSettings, DedupeSettings, SegmentSettings
from .cluster import ClusterSettings
from .crawl import CrawlSettings
from .llm import KEY_VARIABLE, LLM, LlmSettings
from .networks import (
    GeneratorSettings,
    RankerSettings,
    RetrieverSettings,
    Seq2SeqSettings,
    Word2VecSettings,
)
from .operations import OperationsSettings
from .presets import PRESETS, Preset
from .read import ReadSettings
from .section import Section
from .triage import TriageSettings

SETTINGS_FILE = Path("huiying.toml")
PREFIX = "HUIYING_"
NOT_SETTINGS = {"HUIYING_API_KEY", "HUIYING_PREFECT_DATABASE", "HUIYING_WORKSPACE", KEY_VARIABLE}
PATHS = (  # the settings that name a file or folder
    *("split.valid", "split.test", "segment.dictionary", "ranker.base", "triage.encoder"),
    "operations.checks",
)
SEEDED = ("word2vec", "retriever", "generator", "seq2seq", "ranker")  # these follow `seed`
SEED_LIMIT = 2**31  # gensim takes 32 bits, and an experiment counts upwards
REMOVED = ("chat.curated_closeness", "chat.fallback_share")

Device = Literal["auto", "cpu", "cuda"]


class Settings(Section):
    preset: Preset = Field(description="By default `standard`, or `demo` for a small corpus.")
    device: Device = Field(
        "auto", description="`cpu`, `cuda`, or `auto`: a GPU if one can be used. In no cache key."
    )
    seed: int = Field(0, ge=0, lt=SEED_LIMIT, description="Seed of all random choices of training.")
    crawl: CrawlSettings
    read: ReadSettings
    clean: CleanSettings
    segment: SegmentSettings
    dedupe: DedupeSettings
    split: SplitSettings
    word2vec: Word2VecSettings
    retriever: RetrieverSettings
    generator: GeneratorSettings
    seq2seq: Seq2SeqSettings
    ranker: RankerSettings
    chat: ChatSettings
    triage: TriageSettings
    llm: LlmSettings
    operations: OperationsSettings
    cluster: ClusterSettings

    def seeds(self) -> dict[str, int]:
        """Every seed of training, by its key."""
        return {"seed": self.seed} | {f"{name}.seed": getattr(self, name).seed for name in SEEDED}

    def of_building(self) -> dict[str, Any]:
        """The settings that decide a release's pairs and networks, without lists of words."""
        sections = self.model_dump(include={"clean", "segment", "dedupe", "split", *SEEDED})
        return self.seeds() | {
            f"{name}.{key}": value
            for name, section in sections.items()
            for key, value in section.items()
            if isinstance(value, int | float) or key in ("schedule", "base")
        }

    def reseeded(self, offset: int) -> "Settings":
        """The same settings, with every seed of training higher by `offset`."""
        sections = {name: getattr(self, name) for name in SEEDED}
        moved = {n: s.model_copy(update={"seed": s.seed + offset}) for n, s in sections.items()}
        return self.model_copy(update=moved | {"seed": self.seed + offset})


TOP_LEVEL = ("preset", "device", "seed")  # the settings that are in no section
SECTIONS: dict[str, Any] = {
    name: field.annotation for name, field in Settings.model_fields.items() if name not in TOP_LEVEL
}
FIELDS = {name: Settings.model_fields[name] for name in TOP_LEVEL} | {
    f"{name}.{key}": field
    for name, section in SECTIONS.items()
    for key, field in section.model_fields.items()
}


def load_settings(overrides: Sequence[str] = (), default_preset: Preset = "standard") -> Settings:
    """The settings from every source. `overrides` are `section.key=value` strings."""
    chosen: dict[str, Any] = {}
    for origin, key, value in [*from_file(), *from_environment(), *from_overrides(overrides)]:
        check_key(key, origin)
        chosen[key] = value
    preset = str(chosen.pop("preset", default_preset)).lower()
    if preset not in PRESETS:
        raise UserError(f"There is no preset '{preset}'. Choose one of {', '.join(PRESETS)}.")
    return combine(preset, chosen)


def chosen_device() -> Device:
    """The device that a bot answers on. It is the machine's to choose, so no release holds it."""
    chosen = {key: value for _, key, value in [*from_file(), *from_environment()]}
    return checked_device(chosen.get("device"))


def chosen_llm() -> LlmSettings:
    """The language model that a bot may ask. No release holds it, so none can redirect the key."""
    chosen = {}
    for origin, key, value in [*from_file(), *from_environment()]:
        if key.startswith(f"{LLM}."):
            check_key(key, origin)
            chosen[key] = value
    return combine("standard", chosen).llm


@contextmanager
def using_device(device: Device) -> Iterator[None]:
    """Have the bots that a run loads answer on its device, which `--set` may have chosen."""
    before = os.environ.get(name := f"{PREFIX}DEVICE")
    os.environ[name] = device
    try:
        yield
    finally:
        os.environ.pop(name, None)
        os.environ.update({} if before is None else {name: before})


def checked_device(value: Any) -> Device:
    device: Any = str(value or "auto").lower()
    if device not in get_args(Device):
        raise UserError(
            f"There is no device '{value}'. Choose one of {', '.join(get_args(Device))}; "
            "CUDA_VISIBLE_DEVICES picks among several GPUs."
        )
    return device


def combine(preset: Preset, chosen: dict[str, Any]) -> Settings:
    """The preset, with the chosen values in place of its own."""
    sections: dict[str, Any] = {name: dict(PRESETS[preset].get(name, {})) for name in SECTIONS}
    for key in chosen.keys() - TOP_LEVEL:
        section, name = key.split(".")
        sections[section][name] = chosen[key]
    top = {"device": checked_device(chosen.get("device")), "seed": chosen.get("seed") or 0}
    for name in SEEDED:
        sections[name].setdefault("seed", top["seed"])
    try:
        return Settings.model_validate({"preset": preset, **top, **sections})
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(str(part) for part in problem["loc"][:2])
        given = f" = {chosen[key]!r:.60}" if key in chosen and key != "llm.url" else ""
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        raise UserError(f"Mend the setting {key}{given}: {message}.") from None


def check_key(key: str, origin: str) -> None:
    if key in FIELDS:
        return
    if key.startswith(f"{LLM}.") and key.endswith("key"):
        raise UserError(f"There is no setting '{key}' ({origin}). Put the key in {KEY_VARIABLE}.")
    if key in REMOVED:
        raise UserError(f"The setting '{key}' ({origin}) is gone. Remove it.")
    misplaced = [known for known in FIELDS if known.split(".")[-1] == key.split(".")[-1]]
    close = get_close_matches(key, misplaced or FIELDS, n=1, cutoff=0)
    raise UserError(f"There is no setting '{key}' ({origin}). Did you mean '{close[0]}'?")


def from_file() -> Iterator[tuple[str, str, Any]]:
    if not SETTINGS_FILE.exists():
        return
    try:
        content = tomllib.loads(SETTINGS_FILE.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise UserError(f"{SETTINGS_FILE} is not TOML in UTF-8: {error}. Mend it.") from None
    for name, value in content.items():
        if isinstance(value, dict):
            for key in value:
                yield f"in {SETTINGS_FILE}", f"{name}.{key}".lower(), value[key]
        else:
            yield f"in {SETTINGS_FILE}", name.lower(), value


def from_environment() -> Iterator[tuple[str, str, Any]]:
    """The variables' settings: `HUIYING_CHAT_BEAM_WIDTH` is `chat.beam_width`."""
    for name, text in os.environ.items():
        if name.startswith(PREFIX) and name not in NOT_SETTINGS:
            section, _, rest = name.removeprefix(PREFIX).lower().partition("_")
            key = f"{section}.{rest.lstrip('_')}" if rest else section
            yield f"from {name}", key, parse_value(key, text)


def from_overrides(overrides: Sequence[str]) -> Iterator[tuple[str, str, Any]]:
    for override in overrides:
        key, equals, text = override.partition("=")
        if key.strip().lower().startswith(f"{LLM}."):  # a run would save it, password and all
            raise UserError(
                "The llm settings are read when a bot starts, so --set cannot give them. "
                f"Put them in {SETTINGS_FILE}, or in variables such as {PREFIX}LLM_URL."
            )
        if not equals:
            raise UserError(f"--set '{override}' has no value. Write --set section.key=value.")
        key = key.strip().lower()
        yield "from --set", key, parse_value(key, text.strip())


def parse_value(key: str, text: str) -> Any:
    """A list from a TOML array or from commas. Pydantic converts single values."""
    if key not in FIELDS or get_origin(FIELDS[key].annotation) not in (list, tuple):
        return text or None
    try:
        return tomllib.loads(f"items = [{text.removeprefix('[').removesuffix(']')}]")["items"]
    except ValueError:
        items = text.removeprefix("[").removesuffix("]").replace("，", ",").split(",")
        return [item.strip() for item in items if item.strip()]
