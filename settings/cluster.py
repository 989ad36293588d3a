import re

from pydantic import Field, field_validator

from .section import Section


class ClusterSettings(Section):
    """Where the work runs. None of these settings changes a result or a cache key."""

    dask: str | None = Field(
        None,
        description="A Dask scheduler that does the shard work, as tcp://HOST:8786 or tls://….",
    )

    @field_validator("dask")
    @classmethod
    def scheduler_address(cls, address: str | None) -> str | None:
        if not (address := (address or "").strip().rstrip("/")):
            return None
        parts = re.fullmatch(r"((?:tcp|tls)://)?([\w.-]+|\[[\w:]+\]):(\d{1,5})", address, re.I)
        if not parts or not 0 < int(parts[3]) < 2**16:
            raise ValueError("give the address that `dask scheduler` prints, like tcp://HOST:8786")
        return f"{(parts[1] or 'tcp://').lower()}{parts[2]}:{parts[3]}"
