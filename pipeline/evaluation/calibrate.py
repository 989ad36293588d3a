"""The `calibrate` stage: see how sure `default` is of its replies to validation queries.

That sets the confidence below which it says a neutral line.
"""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from ...chat.calibration import SHARES, Calibration
from ...storage.cache import File
from ...storage.description import Description
from ...storage.files import write_json
from ..releasing.release import describe, release_files
from ..runtime.recipe import Recipe
from ..runtime.run import Progress, Result, Run

MIN_PAIRS, MAX_PAIRS = 30, 500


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
    found = Calibration.read(output.file("calibration.json").checked())
    basis = f"{found.pairs:,} queries" if found.pairs else "too few pairs are held out"
    bar = found.threshold(run.settings.chat.neutral_share)
    return Result.of(output, summary=f"{basis}: a neutral line below a confidence of {bar:.2f}")


def write_calibration(
    files: dict[str, File], about: Description, enough: bool, progress: Progress, folder: Path
) -> None:
    found = measured(files, about, progress) if enough else Calibration()
    write_json(folder / "calibration.json", asdict(found))


def measured(files: dict[str, File], about: Description, progress: Progress) -> Calibration:
    from ...chat.assets import ReleaseAssets
    from ...chat.bot import BATCH, Bot
    from .scoring import HeldOut

    queries = HeldOut.read(files["valid.parquet"].checked()).queries[:MAX_PAIRS]
    bot = Bot(ReleaseAssets(files, about)).for_evaluation()
    bot.assets.calibration = Calibration(len(queries))
    found: list[float] = []
    # A batch at a time stays on one thread: the result names the release, so it must repeat.
    for start in range(0, len(queries), BATCH):
        progress(start / len(queries), f"{start:,} of {len(queries):,} queries")
        replies = bot.reply_many(queries[start : start + BATCH], system="default")
        found += [reply.confidence or 0 for reply in replies]
    return Calibration(len(queries), np.quantile(found, SHARES).round(3).tolist())
