import gzip
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from reading import read_stage, save, stored

from huiying.pipeline.corpus import read as stage
from huiying.pipeline.corpus.named_files import check_sources, resolve_sources
from huiying.settings import load_settings
from huiying.storage.errors import UserError
from huiying.storage.pairs import Pair, text_hash, write_pairs
from huiying.storage.workspace import Sources


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setattr("huiying.pipeline.runtime.workers.cores", lambda: 1)


def rows(count):
    return "".join(f"第{number}问\t第{number}答\n" for number in range(count))


def digests(result):
    return [file.digest for file in result.shards["corpus"]]


def test_each_role_gets_its_own_shards():
    overrides = [f"split.valid={save('v.tsv', rows(2))}", f"split.test={save('t.tsv', rows(3))}"]
    curated = [save("faq.csv", "问题,回答\n几点,九点\n坏行\n好,行\n在,嗯\n忙,不\n", "gb18030")]
    result = read_stage(save("c.tsv", rows(1)), curated=curated, overrides=overrides)
    counts = {role: len(stored(result, role)) for role in result.shards}
    assert counts == {"corpus": 1, "curated": 4, "valid": 2, "test": 3}
    assert stored(result) == [Pair("第0问", "第0答", "c.tsv", text_hash("第0问"), "", [])]
    assert [row["malformed"] for row in result.tables["sources"]] == [0, 1, 0, 0]
    assert "gb18030" in result.summary
    assert "faq.csv line 3" in result.summary


def test_format_and_cap_apply_to_the_corpus_alone():
    overrides = ["read.format=chitchat", "read.max_pairs=2"]
    corpus, curated = save("c", "一\n二\n三\n四\n"), [save("faq", rows(5))]
    result = read_stage(corpus, curated=curated, overrides=overrides)
    assert (len(stored(result)), len(stored(result, "curated"))) == (2, 5)
    assert "stopped at read.max_pairs" in result.summary


def test_chosen_columns_serve_the_files_that_have_them_and_a_typo_is_refused():
    corpus, faq = save("c", "q,a\n一,二\n"), save("faq", "顾客说,回答\n三,四\n")
    result = read_stage(corpus, curated=[faq], overrides=["read.context_column=顾客说"])
    assert [stored(result, role)[0].context for role in ("corpus", "curated")] == ["一", "三"]
    with pytest.raises(UserError, match="No file has the column '顾客'"):
        read_stage(corpus, overrides=["read.context_column=顾客"])


def test_the_sample_never_mixes_with_a_users_data(workspace):
    sample = stored(read_stage())
    assert len(sample) > 500
    assert {pair.source for pair in sample} == {"sample"}
    assert stored(read_stage(curated=[save("faq", rows(1))])) == []
    crawled = Path(save(workspace.crawl / "pairs" / "1.parquet", b""))
    write_pairs(crawled, [Pair("帖子", "评论", "weibo", "1")])
    assert [file.path for file in read_stage().shards["corpus"]] == [crawled]
    assert [pair.source for pair in stored(read_stage("faq"))] == ["faq", "weibo"]


def test_the_cache_follows_content_and_not_place():
    first = read_stage(save("one/c.tsv", rows(3)))
    assert not first.cached
    assert read_stage(save("two/c.tsv", rows(3))).cached
    assert len(stored(read_stage(save("one/c.tsv", rows(2))))) == 2


def test_appending_leaves_earlier_shards_unchanged(monkeypatch):
    monkeypatch.setattr(stage, "SHARD_PAIRS", 10)
    before, after = (digests(read_stage(save("c.tsv", rows(count)))) for count in (25, 38))
    assert (len(before), len(after)) == (3, 4)
    assert before[:2] == after[:2]
    assert before[2] != after[2]


def test_a_folder_is_read_without_its_other_files():
    save("data/b/post.txt", "一\n二\n")
    save("data/b/response.txt", "甲\n乙\n")
    for name, content in {
        "a.tsv": rows(1),
        "test.tsv": rows(4),
        "README": "a, b",
        "x.png": "\0",
    }.items():
        save(f"data/{name}", content)
    result = read_stage("data", overrides=["split.test=data/test.tsv"])
    assert [pair.response for pair in stored(result)] == ["第0答", "甲", "乙"]
    assert "Not read from the folder: README; test.tsv; x.png" in result.summary


def test_naming_files_replaces_only_their_own_saved_list(workspace):
    old, faq, new = (str(Path(save(name, rows(1))).resolve()) for name in ("old", "faq", "new"))
    workspace.save_sources(Sources((old,), (faq,)))
    assert resolve_sources(workspace, [], []) == Sources((old,), (faq,))
    assert resolve_sources(workspace, ["new", "./new"], []) == Sources((new,), (faq,))
    assert resolve_sources(workspace, [], ["none"]) == Sources((old,), ())
    with pytest.raises(UserError, match="no file 'gone'"):
        resolve_sources(workspace, ["gone"], [])
    Path(faq).unlink()
    with pytest.raises(UserError, match="--curated none"):
        resolve_sources(workspace, [], [])


@pytest.mark.parametrize("content", [b"", b"\0\1\2" * 99, b"a,b,c\n1,2,3\n", b"context,response\n"])
def test_the_quick_check_refuses_a_bad_file_and_writes_nothing(content):
    good, bad = save("good", rows(3)), save("bad", content)
    check_sources(Sources((good,)), load_settings())
    for sources in (Sources((good, bad)), Sources((good,), (bad,))):
        with pytest.raises(UserError, match="bad"):
            check_sources(sources, load_settings())
    assert sorted(path.name for path in Path().iterdir()) == ["bad", "good"]


SIGNATURE = "Credential=key%2F2025%2Fs3&Signature=sEcReT%2b%2F%7E%3D&path=a%3Ab"


class Handler(SimpleHTTPRequestHandler):
    def send_header(self, keyword, value):
        if not (keyword == "Last-Modified" and "undated" in self.path):
            super().send_header(keyword, value)

    def send_head(self):
        if self.path == "/moved.tsv":
            self.send_response(302)
            self.send_header("Location", f"/signed.tsv?{SIGNATURE}")
            return self.end_headers()
        if "signed" in self.path and (self.command, self.path) != (
            "GET",
            f"/signed.tsv?{SIGNATURE}",
        ):
            return self.send_error(403)
        return super().send_head()

    def log_message(self, *args):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_url_is_streamed_capped_and_cached(site):
    save("c.jsonl.gz", gzip.compress(b'["a", "b", "c"]\n' * 50))
    url, cap = f"{site}/c.jsonl.gz?token=secret", ["read.max_pairs=7"]
    result = read_stage(url, overrides=cap)
    assert [pair.source for pair in stored(result)] == ["c.jsonl.gz"] * 7
    assert "secret" not in result.summary
    assert read_stage(url, overrides=cap).cached
    assert len(stored(read_stage(url))) == 100


@pytest.mark.parametrize("name", ["dated", "undated"])
def test_a_changed_url_is_read_again(site, name):
    os.utime(save(name, "一\t二\n"), (0, 0))
    read_stage(f"{site}/{name}")
    save(name, "三\t四\n")
    assert stored(read_stage(f"{site}/{name}"))[0].context == "三"


@pytest.mark.parametrize("path", [f"signed.tsv?{SIGNATURE}", "moved.tsv", "语 料.tsv", "a%25b.tsv"])
def test_a_url_reaches_its_server_as_it_was_signed(site, path, workspace):
    for name in ("signed.tsv", "语 料.tsv", "a%b.tsv"):
        save(name, rows(2))
    result = read_stage(f"{site}/{path}")
    assert len(stored(result)) == 2
    kept = b"".join(file.read_bytes() for file in workspace.stages.rglob("*.*"))
    assert "sEcReT" not in f"{result.summary}{result.tables}{kept}"


@pytest.mark.parametrize("scheme", ["http", "oss"])
def test_a_refusal_does_not_show_the_signature(site, scheme):
    with pytest.raises(UserError, match=r"HTTP 403|oss://") as refusal:
        read_stage(f"{site.replace('http', scheme)}/signed.tsv?{SIGNATURE}&more")
    assert "sEcReT" not in str(refusal.value)


def test_a_missing_url_is_refused(site):
    with pytest.raises(UserError, match=r"Cannot fetch gone.tsv \(HTTP 404\)"):
        read_stage(f"{site}/gone.tsv")


def test_a_file_in_both_lists_is_read_only_as_curated():
    faq = save("faq.tsv", rows(30))
    result = read_stage(faq, curated=[faq])
    assert (len(stored(result)), len(stored(result, "curated"))) == (0, 30)


def test_the_owners_checks_are_not_read_from_a_corpus_folder():
    save("data/chats.tsv", "在吗\t在\n")
    checks = save("data/checks.tsv", "几点关门\t十点\n")
    result = read_stage("data", overrides=[f"operations.checks={checks}"])
    assert [pair.context for pair in stored(result)] == ["在吗"]
