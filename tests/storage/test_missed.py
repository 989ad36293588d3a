from threading import Event, Thread

from forgetting import traces_of

from huiying.storage import missed, retention
from huiying.storage.forgotten import Forgotten
from huiying.storage.missed import MissedLog
from huiying.storage.written import strangers_in


def log_in(workspace):
    workspace.create()
    return MissedLog(workspace)


def test_personal_data_never_reaches_the_disk(workspace):
    log = log_in(workspace)
    log.add("fallback", "能送货吗 电话139-1234\u200b-5678，找 @王小明 ", "", 1)
    assert log.read()[0].text.startswith("能送货吗")
    assert traces_of("5678", workspace.root) == traces_of("王小明", workspace.root) == []
    assert [path.name for path in strangers_in(workspace.root)] == [".huiying"]


def test_gc_deletes_expired_entries_and_torn_lines(workspace):
    log = log_in(workspace)
    log.add("fallback", "过期的问题", "", -1)
    log.add("fallback", "新的问题", "", 1)
    with workspace.missed.open("ab") as file:
        file.write('{"text": "半句'.encode()[:-1])
    assert [miss.text for miss in log.read()] == ["新的问题"]
    retention.collect(workspace, 2)
    assert traces_of("过期", workspace.root) == traces_of("半", workspace.root) == []
    assert len(log.read()) == 1


def test_a_full_log_keeps_its_newest_entries(workspace, monkeypatch):
    monkeypatch.setattr(missed, "MAX_BYTES", 4000)
    monkeypatch.setattr(missed, "KEPT_BYTES", 3000)
    log, texts = log_in(workspace), [f"问题{number}" + "长" * number for number in range(60)]
    for text in texts:
        log.add("fallback", text, "", 1)
        assert workspace.missed.stat().st_size <= 4000
    kept = [miss.text for miss in log.read()]
    assert len(kept) > 5 and kept == texts[-len(kept) :]


def test_forgotten_text_goes_and_stays_out_while_another_writer_adds(workspace):
    log, begun = log_in(workspace), Event()

    def serve():
        for number in range(60):
            log.add("fallback", "端木蕻良在吗", "", 1)
            log.add("suggestion", "店长在吗", "怎么找端木蕻良", 1)
            log.add("fallback", f"问题{number}", "", 1)
            begun.set()

    (server := Thread(target=serve)).start()
    begun.wait()
    Forgotten().with_phrase("端木蕻良").write(workspace)
    log.prune()
    server.join()
    assert traces_of("端木蕻良", workspace.root) == []
    assert [miss.text for miss in log.read()] == [f"问题{number}" for number in range(60)]
