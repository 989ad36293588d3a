"""Files as other tools write them, each against the pairs that a person read in it."""

import json

from typer.testing import CliRunner

from huiying.app.cli import app


def test_every_case_gives_its_pairs_and_nothing_that_it_should_not(shared):
    folder = shared / "failing-inputs"
    cases = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    assert len(cases) >= 29
    found, leaked = {}, []
    for case in cases:
        flags = ["--raw"] * (case["stage"] == "raw") + ["--curated"] * (case["as"] == "curated")
        result = CliRunner().invoke(app, ["pairs", *flags, str(folder / case["file"])])
        assert result.exit_code == 0, (case["file"], result.stderr, result.exception)
        pairs = [json.loads(line) for line in result.stdout.splitlines()]
        found[case["file"]] = [[pair["context"], pair["response"]] for pair in pairs]
        leaked += [(case["file"], text) for text in case["never"] if text in result.stdout]
    assert found == {case["file"]: case["pairs"] for case in cases}
    assert not leaked
