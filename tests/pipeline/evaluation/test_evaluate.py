import json
import re
import subprocess
import sys
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toy import build, edit_module, toy_pairs, write_tsv

from huiying.chat import Bot, networks
from huiying.chat.choosers.paper import PostRanking
from huiying.chat.sources import stored
from huiying.chat.systems import SYSTEMS, System
from huiying.flows.redact import redact_table
from huiying.pipeline.evaluation import comparison, report
from huiying.pipeline.evaluation.evaluate import evaluate
from huiying.pipeline.evaluation.scoring import score_system
from huiying.pipeline.runtime.run import Run
from huiying.settings import load_settings
from huiying.storage.releases import live_id, report_path

CONTROLS = {"random", "echo", "constant", "people"}


def read_report(workspace, release=None):
    path = report_path(workspace, release or live_id(workspace), "json")
    return json.loads(path.read_bytes(), parse_constant=pytest.fail)  # no NaN, no Infinity


def held_out_file(workspace):
    (path,) = workspace.stage("split").glob("*/test.parquet")
    return path


def evaluate_again(workspace, results, **changed):
    needs = ("clean", "split", "retriever", "generator", "ranker", "release")
    inputs = {name: results[name] for name in needs} | changed
    return evaluate(Run(workspace, load_settings([])), **inputs)


def test_an_ordinary_run_reports_its_systems_and_the_controls(trained):
    found = read_report(trained)
    assert found["table"].keys() == {"default", "paper"} | CONTROLS
    assert found["table"]["echo"]["metrics"]["echo"]["value"] == 1
    assert "bleu_1" not in found["table"]["people"]["metrics"]
    assert found["table"]["paper"]["metrics"].keys() < found["signatures"].keys()
    assert found["perplexity"]["generator"]["difference"]["low"] > 0
    assert {claim["verdict"] for claim in found["claims"]} == {"not tested"}
    assert found["funnel"][0]["left"] == 2400
    assert found["funnel"][-1]["left"] == found["train_pairs"]


def test_the_kept_replies_are_those_of_the_served_release(trained):
    (path,) = trained.stage("evaluate").glob("*/replies.parquet")
    kept = pd.read_parquet(path).query("system == 'paper'")
    assert list(kept["query"]) == list(pd.read_parquet(held_out_file(trained)).context)
    bot = Bot.load(trained.root).for_evaluation()
    assert list(kept.reply) == [r.text for r in bot.reply_many(list(kept["query"]), system="paper")]


def test_held_out_rows_are_hidden_though_the_bot_knows_them(trained):
    bot = Bot.load(trained.root)
    replies = score_system(bot, held_out_file(trained), "tfidf").replies
    assert all(reply.candidates[0].context != reply.query for reply in replies)
    served = bot.reply_many([reply.query for reply in replies], system="tfidf")
    assert any(reply.candidates[0].context == reply.query for reply in served)


def test_a_source_that_ignores_the_mask_is_caught(trained):
    def cheat(scope, turns):
        (row, *_) = np.flatnonzero(scope.assets.corpus.rows_with("part", ["test"]))
        turns[0].candidates += stored(scope, [int(row)], [1.0])

    with pytest.raises(RuntimeError, match="held-out row"):
        score_system(
            Bot.load(trained.root), held_out_file(trained), System((cheat,), PostRanking())
        )


@pytest.mark.parametrize(("score", "recall"), [(1, 1), (0, 0)], ids=["oracle", "constant"])
def test_recall_is_that_of_the_systems_own_scoring(trained, score, recall):
    pairs = pd.read_parquet(held_out_file(trained))
    answers = dict(zip(pairs.context, pairs.response, strict=True))

    class Knowing(PostRanking):
        def score(self, scope, turns, replies):
            for turn, candidates in zip(turns, replies, strict=True):
                for candidate in candidates:
                    candidate.score = score * (candidate.text == answers[turn.query])

    scored = score_system(Bot.load(trained.root), held_out_file(trained), System((), Knowing()))
    assert scored.statistics.values()["recall"] == recall


def test_a_cached_run_imports_nothing_heavy_and_restores_the_report(copied):
    path = report_path(copied, live_id(copied))
    before = path.read_bytes()
    path.unlink()
    script = (
        f"import sys; sys.path.append({str(Path(sys.modules['toy'].__file__).parent)!r})\n"
        "from toy import edit_module, build\n"
        "state = build('workspace')['evaluate'].state\n"
        "print(state, *{'torch', 'matplotlib', 'sacrebleu'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["cached"], done.stderr
    assert path.read_bytes() == before


def test_a_changed_template_rebuilds_the_report_but_not_the_scores(copied, monkeypatch):
    results = build(copied.root)
    edit_module(monkeypatch, "huiying.pipeline.evaluation.report")
    scores, page = evaluate_again(copied, results).outputs
    assert (scores.cached, page.cached) == (True, False)


def test_an_experiment_compares_everything_and_decodes_no_input_twice(copied, monkeypatch):
    decoded, timed = Counter(), []
    search, latency = networks.beam_search, comparison.latency

    def counting(network, contexts, width, *rest):
        keys = [(id(network), width, *filter(None, row)) for row in contexts.tolist()]
        (timed[-1] if timed else decoded).update(keys)
        return search(network, contexts, width, *rest)

    monkeypatch.setattr(networks, "beam_search", counting)
    monkeypatch.setattr(comparison, "TIMED_QUERIES", 2)
    monkeypatch.setattr(comparison, "latency", lambda *a: timed.append(Counter()) or latency(*a))
    results = build(copied.root, experiment=True, name="baseline")

    assert set(decoded.values()) == {1}
    assert len(timed[list(SYSTEMS).index("transformer")]) == 2  # timing remembered nothing
    found = read_report(copied, results["release"].path.name)
    ablations = {"k-1", "k-5", "k-10", "query-only", "or", "stop-words"}
    assert found["table"].keys() == {*SYSTEMS, "tfidf-top5"} | ablations | CONTROLS
    assert found["table"]["k-5"]["metrics"] == found["table"]["paper"]["metrics"]
    generated = {name: found["table"][name]["sources"].get("generated", 0) for name in ablations}
    assert generated["or"] > generated["k-5"] >= generated["query-only"]
    assert [claim["verdict"] for claim in found["claims"]].count("not tested") <= 1
    shown = results["evaluate"]
    assert len(shown.tables["scores"]) == len(found["table"]) - len(ablations)
    assert all(row["replier"] != "…" for row in redact_table(shown.tables["scores"]))
    manual = (Path(__file__).parents[3] / "docs/experiments.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    exec(example, {})


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ([], "The corpus is too small to evaluate"),
        (toy_pairs(40), "gives away every test pair"),
        ([("你在哪过年", "回老家")], "too small for an interval"),
    ],
    ids=["none", "planted", "one"],
)
def test_too_little_to_evaluate_is_said(copied, tmp_path, test, message):
    results = build(copied.root)
    split = build(
        tmp_path / "other",
        write_tsv(tmp_path / "small.tsv", toy_pairs(40)),
        overrides=[f"split.test={write_tsv(tmp_path / 'test.tsv', test)}"] if test else [],
        until="split",
    )["split"]
    assert message in evaluate_again(copied, results, split=split).summary
    assert message in read_report(copied)["headline"]["title"]
    assert message in report_path(copied, live_id(copied)).read_text("utf-8")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.markup, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.markup.append((tag, [(n, v) for n, v in attributes if n != "title"]))

    def handle_data(self, data):
        self.text += data


def test_corpus_text_stays_text_and_nothing_is_fetched(trained):
    hostile = '"><script>alert(1)</script> | ``` ![图](x.png) [链](y) **粗** {{ 1 }} &lt;'
    found = read_report(trained)

    def page_of(text):
        replies = dict.fromkeys(found["examples"][0]["replies"], text)
        changed = found | {"examples": [{"query": text, "replies": replies}]}
        return Page(report.html(changed))

    page = page_of(f"{hostile}\n```\n<b>")
    assert page.markup == page_of("你好").markup
    assert hostile in page.text
    links = [v for _, pairs in page.markup for name, v in pairs if name in ("src", "href")]
    assert {link[:10] for link in links} == {"data:image", "#zh", "#en"}


def shown_in(language, found):
    """The report's text as a reader of one language sees it."""
    other = {"en": "zh", "zh": "en"}[language]
    body = report.html(found).partition("<body")[2]
    return Page("<body" + re.sub(rf'<(span|a) class="{other}".*?</\1>', "", body)).text


def test_the_report_is_whole_in_each_language_and_shows_no_backticks(trained):
    found = read_report(trained) | {"signatures": {}}
    english, chinese = shown_in("en", found), shown_in("zh", found)
    assert "run huiying experiment." in english and "`" not in english + chinese
    names = "BLEU Distinct Transformer Seq seq TF IDF BiLSTM Yang Ma Tesla English cpu ms"
    typed = "huiying experiment seeds demo default"
    left = set(re.findall("[A-Za-z]{2,}", chinese.replace(found["release"], "")))
    assert left <= {*names.split(), *typed.split()}


@pytest.mark.parametrize("is_scored", [True, False])
def test_a_refresh_shows_its_changes_first_and_whole(trained, is_scored):
    long = "第一行 `x` <b>\n" + "很长" * 200
    changes = {
        "since": "older",
        "scored": "oldest" if is_scored else None,
        "added": [{"question": "新问题", "answer": long}],
        "changed": [{"question": "多少钱", "before": "九元", "answer": "十元"}],
        "removed": [{"question": "旧问题", "answer": "旧答案"}],
    }
    found = {"release": "new", "preset": "demo", "system": "default", "changes": changes}
    text = shown_in("en", read_report(trained) | found if is_scored else found)
    end = "measured on release oldest" if is_scored else "no scores"
    order = ["1 added, 1 changed, 1 removed", long, "九元", "十元", "旧答案", end]
    assert sorted(order, key=text.index) == order
    changes |= {"added": [], "changed": [], "removed": []}
    assert "No curated answer changed" in shown_in("en", found)


def test_a_metric_keeps_its_name_with_its_order():
    row = {"BLEU-2": 2.3, "Distinct-1": 0.2}
    assert redact_table([row | {"甲-2": 1}]) == [row]


def test_the_findings_of_format_1_still_make_a_report(trained, tmp_path):
    def as_of_format_1(found):
        return {k: v for k, v in found.items() if k != "triage" and not k.endswith("_zh")}

    (path,) = trained.releases.glob("*.report.json")
    report.write_pages(json.loads(path.read_bytes(), object_hook=as_of_format_1), tmp_path)
    assert "BLEU-2" in (tmp_path / "report.html").read_text("utf-8")
