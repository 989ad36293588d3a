"""Find a pretrained model's folder: on this machine, or else on the Hugging Face Hub."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...storage.errors import UserError, disk_error
from ...storage.files import file_digest
from ..runtime.run import NotBuiltError, Run

HUB = "https://huggingface.co"
WEIGHTS = ("model.safetensors", "pytorch_model.bin")
TIMEOUT_SECONDS = 5


@dataclass(frozen=True)
class Pretrained:
    """A model that a setting names, and the files that are wanted of it."""

    setting: str  # such as "ranker.base"
    name: str  # its value: a hub id or a folder
    files: Sequence[str | tuple[str, ...]]  # of a tuple, the first that exists is enough
    remedy: str  # ends the sentence "Set HF_ENDPOINT to a mirror, name a local folder …, or "
    optional: Sequence[str] = ()

    def at_hand(self) -> Path | None:
        """Its folder, if the files are on this machine. The hub is not asked."""
        folder = Path(self.name).expanduser()
        found = folder if folder.is_dir() else self.downloaded()
        return found if found and not self.missing(found) else None

    def fetch(self, run: Run) -> Path:
        """Its folder, after an announced download if it is not at hand."""
        if found := self.at_hand():
            return found
        folder = Path(self.name).expanduser()
        if not folder.is_dir():
            if run.dry:
                raise NotBuiltError
            folder = self.download(run)
        if missing := self.missing(folder):
            raise UserError(
                f"{self.setting} '{self.name}' has no {missing}. "
                f"Name a model that has, or {self.remedy}."
            )
        return folder

    def version(self, folder: Path) -> list[str]:
        """Digests of its files, for a cache key: a copy elsewhere is the same model."""
        paths = [first_file(folder, names) for names in self.choices(*self.files, *self.optional)]
        return [file_digest(path) for path in paths if path]

    def missing(self, folder: Path) -> str | None:
        """The first needed file that the folder lacks."""
        lacking = (names for names in self.choices(*self.files) if not first_file(folder, names))
        return next(map(" or ".join, lacking), None)

    @staticmethod
    def choices(*files: str | tuple[str, ...]) -> list[tuple[str, ...]]:
        return [(file,) if isinstance(file, str) else file for file in files]

    def downloaded(self) -> Path | None:
        """Its folder in the hub's cache, whole or not."""
        from huggingface_hub import errors, try_to_load_from_cache

        try:
            config = try_to_load_from_cache(self.name, "config.json")
        except errors.HFValidationError:
            return None
        return Path(config).parent if isinstance(config, str) else None

    def download(self, run: Run) -> Path:
        import huggingface_hub as hub
        from huggingface_hub import constants

        endpoint = constants.ENDPOINT
        if endpoint != HUB:
            # Or the client gets the weights from Hugging Face's Xet servers, past the mirror.
            constants.HF_HUB_DISABLE_XET = True
        try:
            # Asked once and briefly: a download retries for minutes when the hub is out of reach.
            url = hub.hf_hub_url(self.name, "config.json")
            hub.get_hf_file_metadata(url, timeout=TIMEOUT_SECONDS)
            run.progress(0, f"downloading {self.name} ({self.setting}) from {endpoint}")
            folder = Path(hub.hf_hub_download(self.name, "config.json")).parent
            # The optional ones first, so that a download that was cut short is not at hand.
            for names in self.choices(*self.optional, *self.files):
                any(download_file(self.name, name) for name in names)
            return folder
        except Exception as error:  # the hub's client raises its own errors and its HTTP library's
            raise disk_error(error) or UserError(
                f"{self.setting} '{self.name}' is not a folder, and could not be fetched from "
                f"{endpoint} ({type(error).__name__}). Set HF_ENDPOINT to a mirror, name a local "
                f"folder with --set {self.setting}=FOLDER, or {self.remedy}."
            ) from None


def first_file(folder: Path, names: Sequence[str]) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def download_file(model: str, name: str) -> bool:
    """Put a file into the hub's cache. False if the model has none of that name."""
    from huggingface_hub import errors, hf_hub_download

    try:
        hf_hub_download(model, name)
    except errors.RemoteEntryNotFoundError:
        return False
    return True
