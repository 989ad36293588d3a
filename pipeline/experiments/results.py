"""The `results` stage: gather an experiment's seeds, and keep what they found under its name."""

from pathlib import Path

from ...storage import experiments
from ..runtime.recipe import Recipe
from ..runtime.request import RequestedRun
from ..runtime.run import Result


def results(run: RequestedRun, split: Result, evaluate: Result) -> Result:
    """`evaluate` is that of the last seed. The run holds those of the earlier ones."""
    evaluations = [*(stages["evaluate"] for stages in run.earlier_seeds), evaluate]
    by_seed = {at: one.outputs for at, one in enumerate(evaluations, start=run.settings.seed)}
    test = split.output.file("test.parquet")

    def work(folder: Path) -> None:
        from .gather import write_results

        write_results(by_seed, test, folder)

    inputs = [test.digest, {seed: [o.digests for o in made] for seed, made in by_seed.items()}]
    output = run.cached(Recipe("results", inputs, modules=[f"{__package__}.gather"]), work)
    if run.dry:
        return Result.of(output)
    about = output.json(experiments.SUMMARY)
    folder = experiments.keep(run.workspace, run.name or about["preset"], output)
    lines = [experiments.headline(about | {"name": folder.name}), f"Results: {folder}"]
    return Result.of(output, summary="\n".join(lines))
