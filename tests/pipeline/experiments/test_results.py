"""An experiment's results, gathered from the evaluation that `trained` already has."""

import csv
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from forgetting import forget, huiying, snapshot, traces_of

from huiying.pipeline.evaluation.sections.section import Section
from huiying.pipeline.experiments.gather import write_results
from huiying.pipeline.experiments.tables import write_tables
from huiying.storage import cache, experiments
from huiying.storage.files import read_json
from huiying.text.wording import Wording


@pytest.fixture(scope="module")
def gathered(trained, tmp_path_factory):
    """Two seeds, of which the second has every figure 0.02 higher."""
    folder = tmp_path_factory.mktemp("gathered")
    scores, report = (
        cache.find(next(trained.stage("evaluate").glob(f"*/{name}")).parent)
        for name in ("draws.parquet", "report.json")
    )

    def higher(into):
        draws = pd.read_parquet(scores.path / "draws.parquet")
        draws.assign(draws=draws.draws + 0.02).to_parquet(into / "draws.parquet")
        for name in ("replies.parquet", "facts.json"):
            shutil.copy(scores.path / name, into)

    by_seed = {4: [scores, report], 5: [cache.build(folder / "second", higher), report]}
    test = cache.find(next(trained.stage("split").iterdir())).file("test.parquet")
    made = cache.build(folder / "results", lambda into: write_results(by_seed, test, into))
    return made, report.json("report.json")


def test_tables_give_the_mean_and_the_spread_and_every_plot_is_a_file(gathered):
    made, first = gathered
    alone = first["table"]["paper"]["metrics"]["bleu_1"]["value"]
    figures = pd.read_csv(made.path / "figures.csv").set_index(["system", "metric"])
    assert list(figures.loc["paper", "bleu_1"][:2]) == pytest.approx([alone + 0.01, 0.02 / 2**0.5])
    assert f"{alone + 0.01:.2f} $\\pm$ 0.01" in (made.path / "tables/main-scores.tex").read_text()
    page = (made.path / "report.html").read_text("utf-8")
    assert "2 training seeds" in page and "2 个训练种子" in page
    for suffix in ("csv", "tex"):  # the page has a glimpse of the examples too, and LaTeX all.tex
        files = {path.stem for path in made.path.glob(f"tables/*.{suffix}")} - {"all"}
        assert len(files) == page.count("<table") - 1
    assert len(list(made.path.glob("plots/*.pdf"))) == page.count("<img") > 0


def test_one_seeds_report_says_what_it_leaves_open(trained):
    page = next(trained.releases.glob("*.report.html")).read_text("utf-8")
    assert "This is one training seed" in page and "只用了一个训练种子" in page


def test_results_outlast_gc_and_are_never_overwritten(gathered, workspace):
    made, _ = gathered
    workspace.create()
    folder = experiments.keep(workspace, "first", made)
    assert experiments.keep(workspace, "first", made) == folder
    other = replace(made, digests={"experiment.json": made.digests["experiment.json"]})
    assert experiments.keep(workspace, "first", other).name == "first-2"
    before = snapshot(workspace.experiments)
    (workspace.root / ".huiying").unlink()  # as a copy may: the results are still known as ours
    huiying("gc", workspace.root, "--all")
    assert snapshot(workspace.experiments) == before
    listed = huiying("status", workspace.root).stdout
    assert "first: preset demo, seeds 4, 5. default on" in listed and "± 0.014" in listed
    said = huiying("compare", workspace.root, "first:paper", "first:constant").stdout
    assert "B is lower on BLEU-1" in said


def test_forget_reaches_results_whose_releases_are_gone(gathered, workspace):
    made, _ = gathered
    workspace.create()
    folder = experiments.keep(workspace, "first", made)
    (folder / "notes.txt").write_text("mine")
    text = read_json(folder / "report.json")["examples"][0]["query"]
    forget(workspace, "--yes", "--text", "枫林路三号")
    assert {p.suffix for p in traces_of(text, folder)} == {
        ".json",
        ".html",
        ".csv",
        ".tex",
        ".parquet",
    }
    assert "first" in forget(workspace, "--yes", "--text", text).stderr
    assert traces_of(text, workspace.root) == []
    assert (folder / "tables/main-scores.tex").exists() and (folder / "notes.txt").exists()
    assert experiments.names(workspace) == ["first"]


def test_forget_finds_a_post_in_the_replies_by_its_id(gathered, workspace):
    workspace.create()
    folder = experiments.keep(workspace, "first", gathered[0])
    row = pd.read_parquet(folder / "replies.parquet").iloc[0]
    forget(workspace, "--yes", "--post", row.thread_id)
    assert traces_of(row["query"], workspace.root) == []


def test_cells_stay_text_in_a_spreadsheet_and_in_latex():
    odd = ["=1+1", r"\input{x} 5% a_b & $#~^", "[1]", "* <|>", "two\n\nlines", "▲ -1.0 ± 2 × −3"]
    rows = [{"": text, "n": "-0.50"} for text in odd]
    write_tables({"odd": Section(Wording("A & B"), Wording(), rows)}, Path("out"))
    with Path("out/odd.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[1:] == [[t, "-0.50"] for t in ["'=1+1", *odd[1:]]]
    latex = Path("out/odd.tex").read_text("ascii")
    assert r"\textbackslash{}input\{x\} 5\% a\_b \& \$\#" in latex and "\n{[}1{]} &" in latex
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "all.tex"]
        subprocess.run(command, cwd="out", check=True, capture_output=True)
