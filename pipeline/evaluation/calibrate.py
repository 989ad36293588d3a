"""The `calibrate` stage: fit how `default` weighs its signals, on validation pairs."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from ...chat.calibration import UNFITTED, Calibration
from ...storage.cache import File
from ...storage.description import Description
from ...storage.files import write_json
from ..releasing.release import describe, release_files
from ..runtime.recipe import Recipe
from ..runtime.run import Progress, Result, Run

MIN_PAIRS = 30


def calibrate(run: Run, split: Result, ranker: Result, index: Result) -> Result:
    files = release_files(run, split, index, ranker=ranker)
    about = replace(describe(run), triage={})  # the bot is calibrated bare
    recipe = Recipe(
        "calibrate",
        inputs={name: file.digest for name, file in files.items()},
        settings=about.as_json(),
        modules=[__name__],
    )
    enough = split.output.json("counts.json")["valid"]["scored"] >= MIN_PAIRS
    output = run.cached(recipe, partial(write_calibration, files, about, enough, run.progress))
    fitted = Calibration.read(output.file("calibration.json").checked())
    weights = ", ".join(f"{name} {weight:.3g}" for name, weight in fitted.weights.items())
    basis = f"fitted on {fitted.pairs:,} pairs" if fitted.pairs else "too few pairs to fit"
    return Result.of(output, summary=f"{basis}: {weights}")


def write_calibration(
    files: dict[str, File], about: Description, enough: bool, progress: Progress, folder: Path
) -> None:
    fitted = UNFITTED
    if enough:
        from ...chat.assets import ReleaseAssets
        from ...chat.bot import Bot
        from .fitting import fit

        bot = Bot(ReleaseAssets(files, about)).for_evaluation()
        fitted = fit(bot, files["valid.parquet"].checked(), progress)
    write_json(folder / "calibration.json", asdict(fitted))
