import errno
import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.bugs.programs import DOUBLE, LIMITS, MIB, build
from vtc.tasks.bugs.judge import Judge, _store
from vtc.tasks.bugs.judge._compiler import Compiler
from vtc.tasks.bugs.judge._store import CHECKSUM_BYTES, Store


def spy(monkeypatch, owner, name):
    original, calls = getattr(owner, name), []

    def counted(*arguments):
        calls.append(arguments)
        return original(*arguments)

    monkeypatch.setattr(owner, name, counted)
    return calls


def multiply(factor):
    return DOUBLE.replace("2 * n", f"{factor} * n")


@pytest.mark.slow
def test_a_program_is_compiled_once_across_judges(own_cache, monkeypatch):
    with Judge(own_cache) as first, Judge(own_cache) as second:
        builds = spy(monkeypatch, Compiler, "build")
        for judge in (first, first, second):
            assert judge.run(build(judge, DOUBLE), b"4", LIMITS).output == b"8"
        assert len(builds) == 1


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    replace(path, data)


def replace(path, data):
    if "launcher" in path.name:  # a running executable cannot be written to
        path.unlink()
    path.write_bytes(data)
    path.chmod(0o755)


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage", [flip_a_byte, lambda path: replace(path, path.read_bytes()[:40]), os.unlink]
)
def test_damage_costs_only_time(own_cache, damage):
    with Judge(own_cache) as judge:
        program = build(judge, DOUBLE)
        judge.run(program, b"1", LIMITS)
        for path in own_cache.glob("*/*"):
            if path.is_file() and path.suffix != ".lock":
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


@pytest.mark.slow
def test_workers_share_a_cache_that_is_too_small(own_cache):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        results = list(pool.map(work, [own_cache] * 2, [(1, 2, 3, 4), (4, 3, 2, 1)]))
    assert results == [[1, 2, 3, 4], [16, 12, 8, 4]]
    assert sum(path.stat().st_size for path in own_cache.glob("programs/*")) <= 2 * MIB


def test_each_program_is_compiled_once_in_a_cache_that_holds_none(own_cache, monkeypatch):
    with Judge(own_cache, max_disk_bytes=1) as first, Judge(own_cache, max_disk_bytes=1) as second:
        builds = spy(monkeypatch, Compiler, "build")
        jobs = [(first, 3), (second, 4), (first, 5), (second, 6)]
        programs = [build(judge, multiply(factor)) for judge, factor in jobs]
        for n in (1, 2, 3):
            for (judge, factor), program in zip(jobs, programs, strict=True):
                assert int(judge.run(program, b"%d" % n, LIMITS).output) == factor * n
    assert len(builds) == 4
    assert not list(own_cache.glob("programs/*"))


def add(store, name):
    with store.scratch() as folder:
        (folder / name).write_bytes(name.encode() * 1000)
        store.add(name, folder / name).close()


def read(store, name):
    with store.open(name) as file:
        file.seek(0)
        return file.read()[:-CHECKSUM_BYTES]


def entries(store):
    return sorted(path.name for path in store.folder.iterdir() if path.is_file())


def test_the_least_recently_used_entry_goes_first(tmp_path):
    store = Store(tmp_path / "store", 2500)
    for name in "abc":
        add(store, name)
        assert read(store, "a") == b"a" * 1000
        store.release()
    assert entries(store) == ["a", "c"]
    (store.folder / "c").rename(store.folder / "a")
    assert store.open("a") is None


def test_an_entry_that_another_process_holds_stays_until_its_hold_is_old(tmp_path, monkeypatch):
    store = Store(tmp_path / "store", 1)
    add(store, "a")
    add(store, "b")
    script = f"""
import pathlib
from vtc.tasks.bugs.judge._store import Store
store = Store(pathlib.Path({str(store.folder)!r}), 1)
print(bool(store.open("a")), flush=True)
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as worker:
        try:
            assert worker.stdout.readline() == b"True\n"
            store.release()
            store.trim()
            assert entries(store) == ["a"]
        finally:
            worker.kill()
    monkeypatch.setattr(_store, "ABANDONED_AFTER_SECONDS", -1)
    store.trim()  # which removes what the killed process left
    store.trim()
    assert not list(store.folder.iterdir())


def test_holding_many_entries_takes_no_descriptor(tmp_path):
    store = Store(tmp_path / "store", 1)
    before = len(list(Path("/proc/self/fd").iterdir()))
    for n in range(50):
        add(store, str(n))
    assert len(entries(store)) == 50
    assert len(list(Path("/proc/self/fd").iterdir())) <= before


def test_workers_build_a_tool_once_even_if_building_it_needs_another(tmp_path):
    built = []

    def tool(store, name):
        def make(folder):
            if name == "header":
                tool(store, "launcher")
            built.append(name)
            (folder / name).write_text(name)
            return folder / name

        return store.path(name, make)

    with ThreadPoolExecutor(4) as pool:
        stores = [Store(tmp_path / "store", MIB) for _ in range(4)]
        assert set(pool.map(tool, stores, ["header"] * 4)) == {tmp_path / "store/header"}
    assert built == ["launcher", "header"]


def test_the_bound_holds_on_a_file_system_without_hard_links(tmp_path, monkeypatch):
    def no_links(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", no_links)
    store = Store(tmp_path / "store", 1500)
    add(store, "a")
    add(store, "b")
    assert entries(store) == ["b"]
