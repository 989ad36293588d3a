import csv
import io
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from reading import read_stage, save, stored

from huiying.pipeline.corpus.clean import clean, clean_turn, dropped_files
from huiying.pipeline.corpus.segment import dictionary_file, segment
from huiying.pipeline.runtime.run import Result, Run
from huiying.settings import load_settings
from huiying.settings.clean import CleanSettings
from huiying.storage.cache import File
from huiying.storage.errors import UserError
from huiying.storage.files import file_digest
from huiying.storage.pairs import KEYED_SCHEMA, KEYS, Pair, write_pairs
from huiying.storage.workspace import Workspace
from huiying.text.normalize import RULES

GOOD = Pair(
    "#周末#去哪玩[疑问]", "回复@阿青:去爬山", "chat.txt", "t1", "a1", ["打13912345678找我", "[心]"]
)
BAD = {
    "personal_data": Pair("怎么联系你", "打我电话 139 1234 5678"),
    "meaningless": Pair("今天下雨", "。。。"),
    "empty_context": Pair("[哈哈]", "笑什么"),
    "too_long": Pair("讲个故事", "从前有座山，" * 30),
    "abuse": Pair("我迟到了", "你个傻逼"),
    "advert": Pair("想买鞋", "全场包邮，欢迎选购"),
    "copies_context": Pair("今天好热", "今天好热！"),
}
ANSWER = (
    "退貨說明：\n" + "请保留包装和发票。" * 42 + "\n见 https://example.org/help 或致电 400-123-4567"
)


def shard(name, pairs):
    path = Path(f"{name}.parquet").resolve()
    write_pairs(path, pairs)
    return File(path, file_digest(path))


def rows(files):
    return [row for file in files for row in pq.read_table(file.checked()).to_pylist()]


def run_with(*overrides, workspace=None):
    return Run(Workspace.at(workspace), load_settings(overrides))


def cleaned(pairs, *overrides):
    return clean(run_with(*overrides), Result(shards={"corpus": [shard("pairs", pairs)]}))


def as_csv(name, pairs):
    text = io.StringIO()
    csv.writer(text).writerows([("问题", "回答"), *pairs])
    return save(name, text.getvalue())


def test_every_pair_is_kept_or_dropped_under_its_reason():
    result = cleaned([*BAD.values(), GOOD])
    assert stored(result) == [Pair("周末去哪玩", "去爬山", "chat.txt", "t1", "a1", ["打找我"])]
    assert pq.read_schema(result.shards["corpus"][0].path).names == [*Pair._fields, *KEYS]
    assert [row["reason"] for row in rows(dropped_files(result))] == list(BAD)
    funnel = result.tables["funnel"]
    assert funnel[0] == {"reason": "kept", "pairs": 1, "examples": "周末去哪玩 → 去爬山"}
    assert {row["reason"]: row["pairs"] for row in funnel[1:]} == dict.fromkeys(BAD, 1)
    assert "[哈哈] → 笑什么" in [row["examples"] for row in funnel]
    cuts = {row["rule"]: row["pairs"] for row in result.tables["cuts"]}
    assert cuts == {"emoticons": 2, "mentions": 1, "personal_data": 1, "topics": 1}
    assert "Kept 1 of 8" in result.summary
    assert "--curated" not in result.summary


@pytest.mark.parametrize("reason", sorted(BAD.keys() - {"empty_context"}))
def test_a_rule_that_is_switched_off_drops_nothing(reason):
    result = cleaned(list(BAD.values()), f"clean.{reason}=false")
    assert [pair.context for pair in stored(result)] == [BAD[reason].context]


def test_every_rewriting_rule_has_a_switch():
    assert CleanSettings(**dict.fromkeys(RULES, False)).switched_off == sorted(RULES)


def test_rejects_and_examples_hold_no_personal_data():
    pairs = [BAD["personal_data"], Pair("在吗", "139[心]12345678"), Pair("在吗", "@阿青 [心]")]
    result = cleaned(pairs)
    unguarded = cleaned(pairs[:1], "clean.personal_data=false")
    shown = str([rows(dropped_files(result)), result.tables, unguarded.tables])
    assert "5678" not in shown
    assert "阿青" not in shown


def test_new_data_costs_only_its_own_shards_and_output_is_repeatable():
    first, second, empty = shard("a", [GOOD]), shard("b", list(BAD.values())), shard("c", [])

    def build(files, workspace=None):
        run = run_with(workspace=workspace)
        done = clean(run, Result(shards={"corpus": files}))
        return [*done.outputs, *segment(run, done).outputs]

    before = build([first])
    after = build([first, second, empty])
    assert [output.cached for output in after] == [True, False, False] * 2
    again = build([first], "elsewhere")
    assert [output.digests for output in again] == [output.digests for output in before]


def test_held_out_files_are_cleaned_but_stay_out_of_the_funnel():
    shards = {"corpus": [shard("a", [GOOD])], "valid": [shard("b", [BAD["abuse"], GOOD])]}
    result = clean(run_with(), Result(shards=shards))
    assert [pair.response for pair in stored(result, "valid")] == ["去爬山"]
    assert [row["pairs"] for row in result.tables["funnel"]] == [1]
    assert rows(dropped_files(result)) == []


def test_curated_answers_stay_verbatim_and_their_questions_match_queries():
    faq = as_csv("faq.csv", [(f"怎麼退貨{number}[疑问]", ANSWER) for number in range(40)])
    run = run_with()
    (file,) = segment(run, clean(run, read_stage(curated=[faq]))).shards["curated"]
    assert pq.read_schema(file.path) == KEYED_SCHEMA
    curated = rows([file])
    assert [row["response"] for row in curated] == [ANSWER] * 40
    assert curated[7]["context"] == "怎麼退貨7[疑问]"
    assert "".join(curated[7]["context_words"]) == "怎么退货7"
    assert curated[7]["response_words"][:2] == ["退货", "说明"]


def test_losses_from_a_table_point_to_curated():
    faq = as_csv(
        "faq.csv", [("怎么退货", ANSWER), ("官网", "见 https://example.org"), ("在吗", "在")]
    )
    summary = clean(run_with(), read_stage(faq)).summary
    assert "dropped 1 and changed 1 rows" in summary
    assert "--curated" in summary


def test_the_sample_keeps_its_greetings_and_nearly_all_else():
    raw = read_stage()
    kept = [pair[:2] for pair in stored(clean(run_with(), raw))]
    assert {("你好", "你好"), ("你好", "嗨")} <= set(kept)
    assert len(kept) > 0.95 * len(stored(raw))


def test_clean_conversation_loses_little(shared):
    result = clean(run_with(), read_stage(str(shared / "data/weibo/valid.tsv.gz")))
    assert len(stored(result)) >= 985


def test_the_dictionarys_content_decides_the_words_and_the_key():
    done = cleaned([Pair("去星河小馆吗", "去")])

    def segmented(name, words):
        return segment(run_with(f"segment.dictionary={save(name, words, 'gb18030')}"), done)

    assert "星河小馆" in rows(segmented("a.txt", "星河小馆").shards["corpus"])[0]["context_words"]
    assert segmented("b.txt", "星河小馆").cached
    edited = segmented("a.txt", "蟹黄捞面")
    assert "星河小馆" not in rows(edited.shards["corpus"])[0]["context_words"]


@pytest.mark.parametrize("name", ["missing.txt", ".", "picture.png"])
def test_an_unreadable_dictionary_is_refused(name):
    save("picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    with pytest.raises(UserError, match=r"segment\.dictionary"):
        dictionary_file(load_settings([f"segment.dictionary={name}"]))


def test_abuse_is_found_in_traditional_text_that_is_left_as_it_is():
    assert clean_turn("你這個腦殘", frozenset(["traditional"]), "").fault == "abuse"


def test_a_question_about_an_offer_stays_with_its_answer_and_an_advert_goes():
    honest = [Pair("運費多少", "滿99元包郵"), Pair("限时抢购几点开始", "晚上八点")]
    result = cleaned([*honest, Pair("今天下雨", "满99元包邮")])
    assert [pair.response for pair in stored(result)] == ["满99元包邮", "晚上八点"]
