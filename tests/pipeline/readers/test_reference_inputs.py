"""Files as other tools write them, each against the pairs that a person read in it."""

import json

from reading import read_stage, stored

LOGS = "subtitles crosswoz play qq memotrace weclone cped kdconv telegram whatsapp pairs"


def test_every_case_gives_its_pairs(shared):
    folder = shared / "failing-inputs"
    cases = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    for case in cases:
        if case["file"].startswith(tuple(LOGS.split())):
            pairs = stored(read_stage(str(folder / case["file"])))
            assert [list(pair[:2]) for pair in pairs] == case["pairs"]
