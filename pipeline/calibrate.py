"""The `calibrate` stage."""

from ..storage.cache import Recipe
from ..storage.files import write_json
from .run import Result, Run


def calibrate(
    run: Run, split: Result, retriever: Result, generator: Result, ranker: Result, index: Result
) -> Result:
    return Result.of(
        run.cached(Recipe("calibrate"), lambda f: write_json(f / "calibration.json", {}))
    )
