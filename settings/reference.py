"""The settings written out: as a commented `huiying.toml`, and as `docs/settings.md`.

Regenerate that page with `python -m huiying.settings.reference > docs/settings.md`.
"""

import json
from collections.abc import Iterator
from typing import Any

from .load import FIELDS, SECTIONS, combine
from .presets import PRESETS

INTRODUCTION = """\
# Settings

Settings come from these places, weakest first:

1. the preset (`--preset`, or `preset` in any place below);
2. `huiying.toml` in the current folder, which `huiying init` writes;
3. variables, such as `HUIYING_CHAT_BEAM_WIDTH=3`;
4. `--set chat.beam_width=3`. A list is typed as `a,b` or `["a", "b"]`.

A misspelt key is an error that suggests the right one. Settings take effect in a run: a release
answers with those that it was built with. Only [`llm`](llm.md) is read when a bot starts. The
workspace is `./workspace`, `--workspace` or `HUIYING_WORKSPACE`.

`device` is `cpu`, `cuda` or, by default, `auto`: a GPU if one can be used. Like `preset` it is in
no section. It holds for answering too, and changing it rebuilds nothing. See
[your machine](machine.md).

`seed`, 0 by default, is in no section either. It sets every random choice of training, and leaves
the split and the evaluation's draws alone. See [experiments](experiments.md).

| Preset | For |
|---|---|
| `demo` | A first bot in minutes: tiny networks and no download. The default under 2,000 pairs. |
| `standard` | The best replies in about an hour on two cores. The default otherwise. |
| `paper` | The published networks and optimiser, answering with `paper`. Meant for a GPU. |

The defaults below are those of `standard`, with the other presets' where they differ. This page is
generated from the settings classes.
"""


def rows(section: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each key of a section, with its description and its value under each preset."""
    values = {p: getattr(combine(p, {}), section).model_dump(mode="json") for p in PRESETS}
    for key in SECTIONS[section].model_fields:
        description = FIELDS[f"{section}.{key}"].description or ""
        yield key, description, {preset: values[preset][key] for preset in PRESETS}


def shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def as_toml() -> str:
    lines = ["# Remove a # to change a setting. The values shown are the `standard` preset's.", ""]
    lines += [f"# {FIELDS['preset'].description}", '# preset = "standard"', ""]
    lines += [f"# {FIELDS['device'].description}", '# device = "auto"', ""]
    lines += [f"# {FIELDS['seed'].description}", "# seed = 0"]
    for name, section in SECTIONS.items():
        lines += ["", f"[{name}]  # {section.__doc__}"]
        for key, description, values in rows(name):
            value = "…" if values["standard"] is None else shown(values["standard"])
            lines += ["", f"# {description}", f"# {key} = {value}"]
    return "\n".join(lines) + "\n"


def as_markdown() -> str:
    lines = [INTRODUCTION.rstrip()]
    for name, section in SECTIONS.items():
        lines += ["", f"## {name}", "", section.__doc__, "", "| Key | Default | Meaning |"]
        lines.append("|---|---|---|")
        for key, description, values in rows(name):
            usual = values["standard"]
            others = [f"{p} `{shown(value)}`" for p, value in values.items() if value != usual]
            default = "; ".join(["not set" if usual is None else f"`{shown(usual)}`", *others])
            lines.append(f"| `{key}` | {default} | {description} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(as_markdown(), end="")
