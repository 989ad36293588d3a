"""The bytes of a local file or a URL, unpacked as they are read."""

import bz2
import gzip
import io
import lzma
import string
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, unquote, urlsplit

from ...storage.errors import TransientError, UserError
from ...storage.files import file_digest, value_digest

SCHEMES = ("https://", "http://", "hf://")
MAX_UNPACKED = 20 * 2**30
# Dialogues pack about 3 to 1. Far beyond that, a small file would fill the disk.
MAX_PACKING, ANY_PACKING_BELOW = 200, 256 * 2**20
UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
# What servers and the Hugging Face Hub say about a file that changes when its content does.
VALIDATORS = ("ETag", "Last-Modified", "Content-MD5", "Digest", "blob_id")


def is_url(location: str) -> bool:
    return location.startswith(SCHEMES)


def path_of(location: str) -> str:
    """A file's path or the path in a URL, so never its password or signature."""
    return unquote(urlsplit(location).path) if is_url(location) else location


def name_of(location: str) -> str:
    """The file's name alone, which is all that messages say of a URL."""
    return Path(path_of(location)).name.encode(errors="replace").decode() or "download"


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    if unpacked > min(MAX_UNPACKED, max(ANY_PACKING_BELOW, MAX_PACKING * packed)):
        raise UserError(
            f"{name} unpacks to over {MAX_UNPACKED // 2**30} GB, or over {MAX_PACKING} times its "
            "size. If it really holds dialogues, unpack it and split it."
        )


def version_of(location: str) -> str | None:
    """A digest that changes with the content, or None if a server gives nothing to tell by."""
    with explained(location):
        if not is_url(location):
            return file_digest(Path(location))
        system, path = remote(location)
        info = system.info(path)
    marks = {key: info[key] for key in VALIDATORS if info.get(key)}
    return value_digest([location, info.get("size"), marks]) if marks else None


def remote(url: str) -> tuple[Any, str]:
    import aiohttp
    import fsspec

    if url.startswith("hf://"):
        return fsspec.url_to_fs(url, skip_instance_cache=True)
    # By default aiohttp ends any download after five minutes and ignores proxy variables.
    timeout = aiohttp.ClientTimeout(total=None, sock_connect=20, sock_read=60)
    # A signature covers the URL as it was given, so no library may quote it again.
    client = {"timeout": timeout, "trust_env": True, "requote_redirect_url": False}
    return fsspec.filesystem("http", client_kwargs=client, encoded=True), sendable(url)


def sendable(url: str) -> str:
    """The URL with only what HTTP cannot carry quoted, such as spaces and Chinese."""
    parts = urlsplit(url)
    host = parts.netloc if parts.netloc.isascii() else parts.netloc.encode("idna").decode()
    return quote(parts._replace(netloc=host, fragment="").geturl(), safe=string.punctuation)


@contextmanager
def explained(location: str) -> Iterator[None]:
    """Turn the failures of disks, networks and unpacking into messages."""
    name = name_of(location)
    try:
        yield
    except UserError:
        raise
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise UserError(
            f"{name} is truncated or damaged ({error}). Download or copy it again."
        ) from None
    except Exception as error:
        if is_url(location):
            detail, passing = fetch_failure(error)
            raise (TransientError if passing else UserError)(
                f"Cannot fetch {name} ({detail}). Check the URL and the network, or download "
                "the file and name the copy."
            ) from None
        if isinstance(error, OSError):
            raise UserError(f"Cannot read {location}: {error.strerror or error}.") from None
        raise


def fetch_failure(error: BaseException) -> tuple[str, bool]:
    """A name for it, and whether it may pass. Each HTTP library wraps its errors differently."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    for link in chain:
        response = getattr(link, "response", None)
        if status := getattr(link, "status", None) or getattr(response, "status_code", None):
            return f"HTTP {status}", status >= 500 or status == 429
    lost = [isinstance(link, OSError) and not isinstance(link, FileNotFoundError) for link in chain]
    return type(chain[-1]).__name__, any(lost)


class Metered(io.RawIOBase):
    """A stream that counts its bytes and explains its failures."""

    def __init__(self, stream: IO[bytes], location: str, packed: "Metered | None" = None) -> None:
        self.stream, self.location, self.packed, self.count = stream, location, packed, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with explained(self.location):
            data = self.stream.read(len(buffer))
        buffer[: len(data)] = data
        self.count += len(data)
        if self.packed:
            check_unpacked(name_of(self.location), self.count, self.packed.count)
        return len(data)


@contextmanager
def open_bytes(location: str) -> Iterator[IO[bytes]]:
    """Packing is recognised from the content, because a download often loses its `.gz`."""
    with ExitStack() as stack:
        with explained(location):
            if is_url(location):
                system, path = remote(location)
                # No block size means one streamed request, which any server can answer.
                file = stack.enter_context(system.open(path, "rb", block_size=0))
            else:
                file = stack.enter_context(Path(location).open("rb"))
        stored = Metered(file, location)
        stream = io.BufferedReader(stored, 2**16)
        for magic, unpack in UNPACKERS.items():
            if stream.peek(8).startswith(magic):
                stream = io.BufferedReader(Metered(unpack(stream), location, stored), 2**16)
        yield stream
