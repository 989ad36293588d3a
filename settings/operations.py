"""The `operations` settings."""

from pydantic import Field

from .section import Section


class OperationsSettings(Section):
    """The gate, what stays on the disk, and the priority of deployments."""

    checks: str | None = Field(
        None, description="A table of questions and the answers that they must get."
    )
    gate_pairs: int = Field(
        1000, ge=30, description="Most held-out pairs on which newly trained networks are judged."
    )
    refresh_gate_pairs: int = Field(
        300, ge=30, description="The same, for a candidate that has the live release's networks."
    )
    keep_releases: int = Field(
        3, ge=2, description="The live release and those before it that `gc` keeps for a rollback."
    )
    missed_days: float = Field(
        30, gt=0, le=3650, description="Days for which `serve --keep-missed` keeps a message."
    )
    gc_after_schedule: bool = Field(True, description="Run `gc` at the end of a scheduled run.")
    niceness: int = Field(
        10, ge=0, le=19, description="How far a deployment's run gives way to other work."
    )
