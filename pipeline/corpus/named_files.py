"""Which files a run reads: those named now or last time, each with its role."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from ...settings import Settings
from ...storage.errors import UserError
from ...storage.workspace import Sources, Workspace
from ..readers.parts import held_out_files
from ..readers.sources import Source, find_sources
from ..readers.streams import SCHEMES, is_url
from ..runtime.run import Role


def resolve_sources(
    workspace: Workspace,
    corpus: Sequence[str],
    curated: Sequence[str],
    saved: Sources | None = None,
) -> Sources:
    """The named files or, where none is named, the `saved` ones: by default the last run's."""
    saved = saved or workspace.saved_sources()
    return Sources(
        resolve(corpus, saved.corpus, "name the corpus again"),
        resolve(curated, saved.curated, "give --curated FILE or --curated none"),
    )


def resolve(named: Sequence[str], saved: Sequence[str], remedy: str) -> tuple[str, ...]:
    if is_none(named):
        return ()
    advice = "Check the path." if named else f"The last run used it: put it back, or {remedy}."
    return tuple(dict.fromkeys(locate(name, advice) for name in named or saved))


def is_none(named: Sequence[str]) -> bool:
    return list(named) == ["none"] and not Path("none").exists()


def locate(name: str, advice: str) -> str:
    if is_url(name):
        return name
    if "://" in name:
        scheme = name.partition("://")[0]  # the rest may hold a password or a signature
        raise UserError(f"Cannot open {scheme}:// URLs. Use one of {', '.join(SCHEMES)}.")
    try:
        path = Path(name).expanduser()
        if name and (path.is_file() or path.is_dir()):
            # A link keeps its own name: a hub's cache links names to nameless blobs.
            return str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name)
        if name and path.exists():
            raise UserError(f"{name} is a pipe or a device. Save its content to a file first.")
    except (OSError, RuntimeError) as error:
        raise UserError(f"Cannot read {name:.200}: {getattr(error, 'strerror', error)}.") from None
    raise UserError(f"There is no file '{name}'. {advice}")


def plan(
    sources: Sources, settings: Settings, remote: bool = True
) -> tuple[list[tuple[Role, Source]], list[str]]:
    """Every source with its role, and the files of folders that were passed over."""
    named: dict[Role, Sequence[str]] = {"corpus": sources.corpus, "curated": sources.curated}
    # A file that was first tried as a corpus is still on the saved list when it becomes curated.
    named["corpus"] = [name for name in sources.corpus if name not in sources.curated]
    split = settings.split
    named["valid"] = [locate(split.valid, "Check split.valid.")] if split.valid else []
    named["test"] = [locate(split.test, "Check split.test.")] if split.test else []
    # These settings describe the corpus. Other files are found out by themselves, and read whole.
    of_corpus = ["format", "encoding", "max_pairs", "speaker"]
    others = settings.read.model_copy(update=dict.fromkeys(of_corpus))
    planned: list[tuple[Role, Source]] = []
    passed: list[str] = []
    for role, names in named.items():
        if remote or not any(map(is_url, names)):
            elsewhere = {name for other in named if other != role for name in named[other]}
            if checks := settings.operations.checks:
                elsewhere.add(locate(checks, "Check operations.checks."))
            found, over = find_sources(
                names, settings.read if role == "corpus" else others, elsewhere, role == "curated"
            )
            passed += over
            held_out = held_out_files([each.location for each in found if role == "corpus"])
            for source in found:
                if not (part := held_out.get(source.location)):
                    planned.append((role, source))
                elif named[part]:  # the user has chosen another file for this part
                    passed.append(source.name)
                else:
                    planned.append((part, source.without_cap()))
    return planned, passed


def check_sources(sources: Sources, settings: Settings) -> None:
    """Refuse what the first rows of the local files already show to be unreadable."""
    for _, source in plan(sources, settings, remote=False)[0]:
        if len(source.documents) == 1:  # a crawler's export gives nothing until it is all read
            list(islice(source.pairs(), 100))
