import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.bugs.programs import DOUBLE, LIMITS, MIB, build
from vtc.tasks.bugs.judge import Judge, Limits, Run, Status, _history
from vtc.tasks.bugs.judge._compiler import Compiler
from vtc.tasks.bugs.judge._launcher import Launcher
from vtc.tasks.bugs.judge._store import Store


def spy(monkeypatch, owner, name):
    original, calls = getattr(owner, name), []

    def counted(*arguments):
        calls.append(arguments)
        return original(*arguments)

    monkeypatch.setattr(owner, name, counted)
    return calls


def multiply(factor):
    return DOUBLE.replace("2 * n", f"{factor} * n")


def test_work_is_done_once_across_judges(own_cache, monkeypatch):
    with Judge(own_cache) as first, Judge(own_cache) as second:
        builds, runs = spy(monkeypatch, Compiler, "build"), spy(monkeypatch, Launcher, "run")
        for judge in (first, first, second):
            assert judge.run(build(judge, DOUBLE), b"4", LIMITS).output == b"8"
        assert (len(builds), len(runs)) == (1, 1)

        program = build(second, DOUBLE)
        assert second.run(program, b"4", LIMITS, fresh=True).output == b"8"
        assert second.run(program, b"5", LIMITS).output == b"10"
        assert second.run(program, b"4", Limits(4, 256 * MIB)).ok
        assert not second.run(program, b"4", Limits(5, MIB // 2)).ok
        assert len(runs) == 5


def test_rescoring_neither_reads_nor_writes_verdicts(own_cache, monkeypatch):
    with Judge(own_cache) as judge:
        program = build(judge, DOUBLE)
        judge.run(program, b"1", LIMITS)
    [log] = own_cache.glob("programs/*.runs")
    before = log.read_bytes()
    with Judge(own_cache, reuse_runs=False) as judge:
        runs = spy(monkeypatch, Launcher, "run")
        outputs = [judge.run(program, stdin, LIMITS).output for stdin in (b"1", b"2", b"1", b"2")]
    assert outputs == [b"2", b"4", b"2", b"4"]
    assert len(runs) == 2
    assert log.read_bytes() == before


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    replace(path, data)


def replace(path, data):
    if "launcher" in path.name:  # a running executable cannot be written to
        path.unlink()
    path.write_bytes(data)
    path.chmod(0o755)


@pytest.mark.parametrize(
    "damage", [flip_a_byte, lambda path: replace(path, path.read_bytes()[:40]), os.unlink]
)
def test_damage_costs_only_time(own_cache, damage):
    with Judge(own_cache) as judge:
        program = build(judge, DOUBLE)
        judge.run(program, b"1", LIMITS)
        for path in own_cache.glob("*/*"):
            damage(path)
        assert judge.run(program, b"2", LIMITS).output == b"4"
    with Judge(own_cache) as judge:
        assert judge.run(program, b"1", LIMITS).output == b"2"


def test_the_folder_may_be_deleted_under_a_judge(own_cache):
    with Judge(own_cache) as judge:
        program = build(judge, DOUBLE)
        shutil.rmtree(own_cache)
        assert judge.run(program, b"3", LIMITS).output == b"6"


def work(folder, factors):
    with Judge(folder, max_disk_bytes=2 * MIB) as judge:
        programs = [build(judge, multiply(factor)) for factor in factors]
        return [int(judge.run(program, b"%d" % factors[0], LIMITS).output) for program in programs]


def test_workers_share_a_cache_that_is_too_small(own_cache):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        results = list(pool.map(work, [own_cache] * 2, [(1, 2, 3, 4), (4, 3, 2, 1)]))
    assert results == [[1, 2, 3, 4], [16, 12, 8, 4]]
    assert sum(path.stat().st_size for path in own_cache.glob("programs/*")) <= 2 * MIB


def test_the_least_recently_used_entry_goes_first(tmp_path):
    store = Store(tmp_path, 2500)
    for name in "abc":
        with store.scratch() as folder:
            (folder / name).write_bytes(name.encode() * 1000)
            store.add(name, folder / name).close()
        assert store.read("a") == b"a" * 1000
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "c"]
    (tmp_path / "c").rename(tmp_path / "a")
    assert store.read("a") is None


@given(outputs=st.lists(st.binary(), min_size=1, max_size=5), data=st.data())
def test_a_damaged_log_never_gives_a_wrong_run(tmp_path_factory, outputs, data):
    store = Store(tmp_path_factory.mktemp("log"), MIB)
    runs = {b"%d" % index: Run(Status.OK, output) for index, output in enumerate(outputs)}
    history = _history.History(store)
    for key, run in runs.items():
        history.put("p", key, run)
    log = bytearray((store.folder / "p.runs").read_bytes())
    log[data.draw(st.integers(0, len(log) - 1))] = data.draw(st.integers(0, 255))
    (store.folder / "p.runs").write_bytes(log)

    found = {key: _history.History(store).get("p", key) for key in runs}
    assert all(found[key] in (None, runs[key]) for key in runs)
    assert list(found.values()).count(None) <= 2  # a lost newline joins two lines


def test_remembered_runs_are_bounded_in_memory(monkeypatch):
    monkeypatch.setattr(_history, "MEMORY_BYTES", 1000)
    history = _history.History(None)
    for program in "abcdefgh":
        history.put(program, b"key", Run(Status.CRASHED))
    assert history.get("a", b"key") is None
    assert history.get("h", b"key") == Run(Status.CRASHED)
