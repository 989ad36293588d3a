import copy
import json
import pickle

from huiying.text.wording import Wording, in_chinese


def test_a_wording_is_its_english_and_keeps_its_chinese_when_copied():
    wording = Wording("said before", "刚才说过")
    assert wording == "said before" and json.dumps(wording) == '"said before"'
    for same in (wording, copy.deepcopy(wording), pickle.loads(pickle.dumps(wording))):
        assert (same, in_chinese(same)) == ("said before", "刚才说过")
    assert in_chinese("BLEU-2") == "BLEU-2"
