"""Settings for the hosts and processes that do the work."""

import re
from typing import Annotated

from pydantic import Field, field_validator

from .section import Section


class ClusterSettings(Section):
    """Where the work runs. None of these settings is in a cache key."""

    dask: str | None = Field(
        None,
        description="A Dask scheduler that does the shard work, as tcp://HOST:8786 or tls://….",
    )
    stages_at_once: int | None = Field(
        None,
        ge=1,
        le=8,
        description="Independent stages that run side by side. By default one for each GPU or, "
        "with none, for every 4 cores; 3 at most.",
    )
    processes: int = Field(
        1, ge=1, le=64, description="Training processes on each host: one for each GPU."
    )
    hosts: list[Annotated[str, Field(pattern=r"^\w[\w.:-]*$")]] = Field(
        [], description="Hosts that train together: this one's name first, then others, by ssh."
    )
    port: int = Field(0, ge=0, lt=2**16, description="Where they meet this host; 0 is any port.")

    @field_validator("dask")
    @classmethod
    def scheduler_address(cls, address: str | None) -> str | None:
        if not (address := (address or "").strip().rstrip("/")):
            return None
        parts = re.fullmatch(r"((?:tcp|tls)://)?([\w.-]+|\[[\w:]+\]):(\d{1,5})", address, re.I)
        if not parts or not 0 < int(parts[3]) < 2**16:
            raise ValueError("give the address that `dask scheduler` prints, like tcp://HOST:8786")
        return f"{(parts[1] or 'tcp://').lower()}{parts[2]}:{parts[3]}"
