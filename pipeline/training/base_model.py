"""Find or download the ranker's pretrained base."""

from pathlib import Path

from ...storage.errors import UserError
from ...storage.files import file_digest, read_json
from ..runtime.run import NotBuiltError, Run

WEIGHTS = ("model.safetensors", "pytorch_model.bin")
FILES = ("config.json", "vocab.txt")
TIMEOUT_SECONDS = 5
REMEDY = (
    "Set HF_ENDPOINT to a mirror, name a local folder with --set ranker.base=FOLDER, "
    "or go without one: --set ranker.base=none."
)


def fetch_base(run: Run) -> Path | None:
    """The base model's folder. Once it is downloaded, the hub is never asked again."""
    base = run.settings.ranker.base
    if base.lower() == "none":
        return None
    folder = Path(base).expanduser()
    if not folder.is_dir():
        folder = from_hub(base, run)
    if not is_whole(folder) or read_json(folder / "config.json").get("model_type") != "bert":
        raise UserError(
            f"ranker.base '{base}' is not a BERT with {', '.join(FILES)} and weights. "
            "Name one, such as google-bert/bert-base-chinese, or set ranker.base=none."
        )
    return folder


def is_whole(folder: Path) -> bool:
    return all((folder / f).is_file() for f in FILES) and any(
        (folder / f).is_file() for f in WEIGHTS
    )


def from_hub(name: str, run: Run) -> Path:
    import huggingface_hub as hub
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        known = hub.try_to_load_from_cache(name, FILES[0])
        if isinstance(known, str) and is_whole(Path(known).parent):
            return Path(known).parent
        if run.dry:
            raise NotBuiltError
        # Asked once and briefly: a download retries for minutes when the hub is out of reach.
        hub.get_hf_file_metadata(hub.hf_hub_url(name, FILES[0]), timeout=TIMEOUT_SECONDS)
        run.progress(0, f"downloading the ranker's base model {name} from {hub.constants.ENDPOINT}")
        for file in FILES:
            hub.hf_hub_download(name, file)
        try:
            return Path(hub.hf_hub_download(name, WEIGHTS[0])).parent
        except RemoteEntryNotFoundError:
            return Path(hub.hf_hub_download(name, WEIGHTS[1])).parent
    except NotBuiltError:
        raise
    except Exception as error:  # the hub's client raises its own errors and its HTTP library's
        raise UserError(
            f"The ranker's base model '{name}' is not a folder, and could not be fetched from "
            f"{hub.constants.ENDPOINT} ({type(error).__name__}). {REMEDY}"
        ) from None


def base_version(folder: Path) -> list[str]:
    """Digests of its files, so that a copy of the same model elsewhere retrains nothing."""
    return [file_digest(folder / name) for name in (*FILES, *WEIGHTS) if (folder / name).is_file()]
