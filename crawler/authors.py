"""Author hashes: ids are stored only as hashes, under a salt that belongs to one workspace."""

import hmac
import secrets

from ..storage.errors import UserError
from ..storage.files import atomic
from ..storage.workspace import Workspace

SALT_BYTES = 32


def read_salt(workspace: Workspace) -> bytes:
    """The workspace's salt, made on first use."""
    path = workspace.crawl / "salt"
    if not path.exists() and not workspace.crawled_shards():
        with atomic(path) as scratch:
            scratch.touch(mode=0o600)
            scratch.write_bytes(secrets.token_bytes(SALT_BYTES))
    if not path.exists() or len(salt := path.read_bytes()) != SALT_BYTES:
        raise UserError(
            f"{path} is missing or damaged, so authors would no longer match their stored hashes. "
            "Restore it from a backup, or crawl into a new workspace."
        )
    return salt


def salted_hash(salt: bytes, text: str) -> str:
    """The text's keyed hash, in hex. For an author, `text` is the numeric user id."""
    return hmac.digest(salt, text.encode(), "sha256")[:16].hex()
