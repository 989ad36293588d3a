import re

import numpy as np
import pytest
from operating import PAIRS, flip_a_byte, gated, ran, refresh, rerun, served, set_corpus
from toy import build, toy_pairs, write_tsv

from huiying.chat import Bot
from huiying.chat.networks import Ranker
from huiying.pipeline.releasing import promote
from huiying.storage.errors import UserError
from huiying.storage.files import size_of
from huiying.storage.releases import Release, live_id, open_release, release_ids, report_path
from huiying.storage.status import status
from huiying.storage.switch import override, rollback
from huiying.storage.workspace import Sources, Workspace

__all__ = ["gated"]

NEW = [("阳台上的茉莉开花了", "香味一定飘满屋子"), *toy_pairs(2440)[2400:]]


def weights(release):
    return {
        name: file.digest for name, file in release.files.items() if "model.safetensors" in name
    }


def test_a_refresh_encodes_only_new_texts_and_stores_the_right_vectors(gated, monkeypatch):
    before, encoded, encode = open_release(gated), [], Ranker.contexts
    set_corpus(gated, [*NEW, *PAIRS[1:]])  # which moves every stored text to another place
    with monkeypatch.context() as patch:
        patch.setattr(
            Ranker, "contexts", lambda s, t, bulk: encoded.extend(t) or encode(s, t, bulk)
        )
        refresh(gated, until="index")
    assert {"".join(words) for words in encoded} == {context for context, _ in NEW}
    refresh(gated)
    assert live_id(gated) != before.id and weights(open_release(gated)) == weights(before)
    bot = Bot.load(gated.root)
    assert NEW[0][1] in [found.text for found in bot.reply(NEW[0][0]).candidates]
    (words,) = bot.assets.corpus.values(range(len(bot.assets.corpus)), "context_words")
    for name, network in (("siamese", bot.assets.retriever), ("contexts", bot.assets.ranker)):
        stored = bot.assets.dense(name).vectors(bot.assets.corpus.context_ids)
        assert np.allclose(stored, network.contexts(words), atol=0.03)


def test_with_nothing_new_the_release_stays_and_the_run_says_why(gated):
    live = live_id(gated)
    assert refresh(gated, starter="schedule", crawl=True)["promote"].outcome == "Unchanged"
    assert release_ids(gated) == [live]
    assert "No new data: there are no crawl targets" in status(gated)["run"]["summary"]


def test_pairs_that_were_trained_on_never_become_held_out(gated):
    held_out = {row["context"] for row in served(gated) if row["part"] != "train"}
    valid = served(gated, "valid.parquet")
    set_corpus(gated, [*PAIRS, *NEW])
    results = refresh(gated, overrides=("split.valid_percent=25", "split.test_percent=25"))
    assert results["promote"].outcome == "Promoted"
    assert {row["context"] for row in served(gated) if row["part"] != "train"} == held_out
    assert served(gated, "valid.parquet") == valid


def test_an_edited_answer_rewrites_only_the_sheet_and_answers_as_a_full_run(gated, tmp_path):
    sheet = [("你们几点营业", "九点开门"), ("可以退货吗", "七天内都可以")]
    faq = (str(write_tsv(tmp_path / "faq.tsv", sheet)),)
    first = rerun(gated, curated=faq, until="release")["release"].path
    override(gated, first.name)
    write_tsv(tmp_path / "faq.tsv", [("你们几点营业", "十点开门"), sheet[1]])
    before = size_of(gated.root)
    results = refresh(gated)
    assert "1 added and 1 removed" in results["split"].summary
    assert "index" not in ran(results) and not results["promote"].outputs
    assert size_of(gated.root) - before < size_of(first) / 10
    edited = open_release(gated)
    own = {name for name, file in edited.files.items() if not file.path.samefile(first / name)}
    assert own == {"curated.parquet", "release.json"}
    assert Bot.of(edited).reply("你们几点营业").text == "十点开门"
    assert rerun(gated, until="release")["release"].path == edited.path


def test_a_refresh_repeats_the_charts_of_the_report_before(gated):
    def pictures():
        return re.findall('<img src="(.*?)"', report_path(gated, live_id(gated)).read_text("utf-8"))

    before, first = pictures(), live_id(gated)
    refresh(gated, overrides=("triage.declined_reply=不聊这个",))
    assert live_id(gated) != first and pictures() == before != []


def test_a_new_question_is_learnt_and_new_pairs_are_not(gated, tmp_path):
    def classifiers():
        return open_release(gated).files["triage/classifiers.safetensors"].digest

    before = classifiers()
    set_corpus(gated, [*PAIRS, *NEW[:1]])
    assert len(refresh(gated)["triage"].outputs) == 1 and classifiers() == before
    faq = write_tsv(tmp_path / "faq.tsv", [("你们几点营业", "九点开门")])
    refresh(gated, curated=(str(faq),))
    assert classifiers() != before
    set_corpus(gated, [*PAIRS, *NEW])
    assert [output.cached for output in refresh(gated)["promote"].outputs] == [True, False]


def test_a_damaged_file_is_never_shared(gated):
    first = open_release(gated)
    flip_a_byte(first.path / "ranker/model.safetensors")
    second = rerun(gated, overrides=["chat.k=4"], until="release")["release"].path
    Release.open(second).verified()
    assert (second / "pairs.parquet").samefile(first.path / "pairs.parquet")
    assert not any(
        map((second / "pairs.parquet").samefile, gated.root.glob("stages/*/*/*.parquet"))
    )


def test_no_run_undoes_a_rollback_but_promote_does(gated):
    first = live_id(gated)
    set_corpus(gated, [*PAIRS, *NEW])
    second = refresh(gated)["release"].path.name
    assert rollback(gated) == first
    verdict = refresh(gated, starter="schedule")["promote"]
    assert (live_id(gated), verdict.outcome) == (first, "Rejected")
    assert "rolled back" in verdict.summary
    override(gated, second)
    assert live_id(gated) == second


def test_a_rollback_during_a_run_stands(gated, monkeypatch):
    first, decide = live_id(gated), promote.decide
    rerun(gated, overrides=["chat.k=4"])
    monkeypatch.setattr(promote, "decide", lambda *given: rollback(gated) and decide(*given))
    set_corpus(gated, [*PAIRS, *NEW])
    assert "changed by hand" in refresh(gated)["promote"].summary
    assert live_id(gated) == first


def test_a_refresh_needs_a_live_release(workspace):
    with pytest.raises(UserError, match=r"no live release.*huiying run"):
        refresh(workspace)


def test_a_rollback_restores_the_sources_but_not_a_blocked_word(gated, tmp_path):
    first, sources = live_id(gated), gated.saved_sources()
    wrong = (str(write_tsv(tmp_path / "wrong.tsv", NEW)),)
    results = refresh(gated, corpus=wrong, overrides=("chat.block_words=山顶",))
    override(gated, results["release"].path.name)
    assert rollback(gated) == first
    assert gated.saved_sources() == sources
    candidates = Bot.load(gated.root).reply("后天想去青岛爬山").candidates
    assert not any("山顶" in candidate.text for candidate in candidates)


def test_an_experiment_does_not_change_what_is_served_next(gated, tmp_path):
    before = gated.saved_sources(), gated.choices.read_text()
    other = (str(write_tsv(tmp_path / "other.tsv", NEW)),)
    rerun(gated, *other, experiment=True, until="split")
    assert (gated.saved_sources(), gated.choices.read_text()) == before


def test_a_refresh_obeys_a_new_neutral_share(gated):
    changed = refresh(gated, overrides=("chat.neutral_share=0",), until="release")
    assets = Bot.load(changed["release"].path).assets
    assert assets.calibration.threshold(assets.settings.neutral_share) == 0
    assert assets.calibration.threshold(0.1) > 0


def test_a_refresh_never_puts_a_users_pairs_on_the_samples_networks(gated, tmp_path):
    sample = Workspace.at(tmp_path / "sample")
    build(sample.root)
    corpus, before = str(tmp_path / "corpus.tsv"), live_id(sample)
    with pytest.raises(UserError, match="learnt from the sample"):
        refresh(sample, corpus=(corpus,))
    sample.save_sources(Sources((corpus,)))
    refresh(sample, starter="schedule")
    assert live_id(sample) == before and status(sample)["run"]["state"] == "skipped"
