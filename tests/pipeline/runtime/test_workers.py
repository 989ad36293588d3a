import pytest

from huiying.pipeline.runtime.workers import all_cores, attempt, build_each
from huiying.storage import cache
from huiying.storage.errors import TransientError
from huiying.storage.files import write_json


def writing(value):
    return lambda folder: write_json(folder / "value.json", value)


def test_a_worker_that_was_given_up_cannot_change_or_add_anything(tmp_path):
    folder = tmp_path / "clean" / "key"

    def outlives_its_run(attempts):
        list(build_each({folder: writing("the next run's")}, all_cores))
        write_json(attempts / "value.json", "late")

    with pytest.raises(TransientError):
        list(build_each({folder: outlives_its_run}, all_cores))
    assert cache.find(folder).json("value.json") == "the next run's"
    assert list(folder.parent.iterdir()) == [folder]


def test_two_attempts_at_one_shard_do_not_meet(tmp_path):
    def twice(scratch, works):
        def first(folder):
            write_json(folder / "value.json", "first")
            second.append(attempt(scratch, works[0]))
            write_json(folder / "more.json", "first")

        second = []
        attempt(scratch, first)
        yield 0, second[0]

    (output,) = build_each({tmp_path / "clean" / "key": writing("second")}, twice)
    assert sorted(path.name for path in output.path.iterdir()) == ["manifest.json", "value.json"]
    assert output.json("value.json") == "second"


def test_a_failure_keeps_the_shards_before_it(tmp_path):
    def in_turn(scratch, works):
        yield from enumerate(attempt(scratch, work) for work in works)

    jobs = {tmp_path / "clean" / "a": writing(1), tmp_path / "clean" / "b": lambda folder: 1 / 0}
    with pytest.raises(ZeroDivisionError):
        list(build_each(jobs, in_turn))
    assert [path.name for path in (tmp_path / "clean").iterdir()] == ["a"]
