"""The `promote` stage: point `live` at the new release."""

from ..storage.releases import live_id, set_live
from .run import NotBuiltError, Result, Run


def promote(run: Run, release: Result, evaluate: Result) -> Result:
    candidate = release.output.path
    if live_id(run.workspace) == candidate.name:
        return Result(summary=f"{candidate.name} is already live")
    if run.dry:
        raise NotBuiltError
    set_live(run.workspace, candidate.name)
    return Result(candidate, summary=f"{candidate.name} is live")
