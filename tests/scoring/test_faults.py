"""No verdict is lost or wrong, whatever happens to a scorer or its machine."""

import random
import resource
import shutil
import signal
import subprocess
import sys

import pytest

from tests.scoring.conftest import start_scoring, wait_until
from tests.scoring.faulty_task import scored_so_far
from tests.support import ROOT, read_jsonl
from vtc import api
from vtc.scoring import batch, files

SLOW = [f"slow {n}" for n in range(80)]


@pytest.fixture
def calls(data_dir):
    return lambda: scored_so_far(data_dir / "tasks/faulty")


@pytest.fixture
def score(vtc, tmp_path):
    def run(*settings):
        result = vtc("score", "d.jsonl", "--out", "s.jsonl", *settings)
        return read_jsonl(tmp_path / "s.jsonl") if result.code == 0 else result

    return run


def outcomes(rows):
    return [row["outcomes"] for row in rows]


@pytest.mark.slow
def test_a_crash_costs_its_own_draw_after_a_second_try(faulty, score, calls):
    faulty(["one", "crash", "two", "raise", "unlucky", "three"])
    statuses = ["ok", "scorer_crashed: SIGSEGV", "ok", "scorer_crashed: RecursionError", "ok", "ok"]
    assert [row["status"] for row in score()] == statuses
    assert calls().count("crash\n") > 2
    before = len(calls())
    assert [row["status"] for row in score()] == statuses
    assert set(calls()[before:]) == {"crash\n", "raise\n", "\n"}  # a crash is never cached


@pytest.mark.slow
def test_a_hang_costs_its_own_draw(faulty, score, monkeypatch):
    settings = files.task_settings("faulty").model_copy(update={"answer_seconds": 0.1})
    monkeypatch.setattr(files, "task_settings", lambda _: settings)
    monkeypatch.setattr(batch, "_SECONDS_TO_START", 4)
    faulty(["hang", "one"], "ab")
    assert [row["status"] for row in score()] == ["scorer_timed_out", "ok"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answers", "always", "message"),
    [
        (["one"], "raise", "fails on every answer to 'a'"),
        (["one", *(f"raise {n}" for n in range(6))], "", "too many to be their fault"),
        (["raise 1", "raise 2"], "", "the fault may be its own"),
        (["one", "disk"], "", "No space left"),
    ],
)
def test_a_fault_of_ours_is_never_a_zero(
    faulty, score, monkeypatch, tmp_path, answers, always, message
):
    monkeypatch.setenv("FAULTY_ALWAYS", always)
    faulty(answers)
    result = score()
    assert (result.code, message in result.err, (tmp_path / "s.jsonl").exists()) == (1, True, False)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_scoring_goes_on_after_a_kill(faulty, score, calls, tmp_path, stop):
    draws = faulty(SLOW)
    with start_scoring(draws, tmp_path / "s.jsonl", "executor.workers=2") as process:
        wait_until(lambda: len(calls()) > 45)
        process.send_signal(stop)
        process.communicate(timeout=60)  # which also waits for every process that shares its stderr
    assert not (tmp_path / "s.jsonl").exists()
    before = len(calls())
    assert outcomes(score()) == [[answer] for answer in SLOW]
    assert len(calls()) - before <= 60


def test_a_full_disk_leaves_no_part_of_a_file(faulty, score, calls, tmp_path):
    draws = faulty([f"answer {n}" for n in range(300)], "abcd")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    with start_scoring(draws, tmp_path / "out/s.jsonl", preexec_fn=small_disk) as process:
        assert "File too large" in process.stderr.read()
    assert (process.returncode, list((tmp_path / "out").iterdir())) == (1, [])
    assert (len(score()), len(calls())) == (300, 300)


@pytest.mark.slow
def test_concurrent_runs_and_damage_leave_the_cache_right(faulty, score, calls, tmp_path, data_dir):
    draws, expected = faulty(SLOW[:40]), [[answer] for answer in SLOW[:40]]
    for process in [start_scoring(draws, tmp_path / f"{n}.jsonl") for n in range(2)]:
        assert (process.communicate()[0], process.returncode) == (None, 0)
    before = len(calls())
    assert (outcomes(score()), len(calls())) == (expected, before)

    (log,) = data_dir.glob("verdicts/faulty/*/*")
    whole = log.read_bytes()
    noise = random.Random(0).randbytes(500)
    for damaged in (whole.replace(b"slow 1", b"slow 2"), whole[: len(whole) // 9], noise):
        log.write_bytes(damaged)
        assert outcomes(score()) == expected
    assert len(calls()) > before


def test_the_cache_is_keyed_on_what_decides_a_verdict(
    faulty, score, calls, faulty_package, monkeypatch
):
    source = faulty_package / "faulty_task.py"
    changes = [
        lambda: None,
        lambda: monkeypatch.setenv("FAULTY_TOOL", "2"),
        lambda: source.write_text(source.read_text() + "# edited\n"),
        lambda: draws.write_text(draws.read_text().replace('"a"', '"b"')),
        lambda: draws.write_text(draws.read_text().replace("{", '{"stop_reason": "length", ')),
        lambda: draws.write_text(draws.read_text().replace("{", '{"trace": [], ')),
    ]
    draws = faulty(["one"])
    for count, change in enumerate(changes, 1):
        change()
        for _ in range(2):
            draws.with_name("s.jsonl").unlink(missing_ok=True)
            assert (len(score()), len(calls())) == (1, count)


def test_only_the_code_that_decides_a_verdict_is_in_its_key(tmp_path):
    shutil.copytree(ROOT / "vtc", tmp_path / "vtc")
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    script = (
        "from vtc.tasks import identity, registry; from vtc.settings.compose import task_settings;"
        "print(identity.code_digest(registry.load_task(task_settings('evidence'))))"
    )

    def digest_after_editing(*names):
        for name in names:
            with (tmp_path / "vtc" / name).open("a") as file:
                file.write("# edited\n")
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)

    deciding = ["tasks/evidence/score.py", "tasks/common/bm25.py", "thinking.py"]
    digests = [digest_after_editing(name) for name in deciding]
    assert len(set(digests)) == 3
    others = ["report/formats.py", "paper/claims.py", "tasks/bugs/score.py", "cli/main.py"]
    assert digest_after_editing(*others) == digests[-1]


def test_a_worker_imports_nothing_from_the_working_folder(faulty, tmp_path):
    draws = faulty(["one"])
    for name in ("signal", "random", "pickle"):
        (tmp_path / f"{name}.py").write_text("open('ran', 'w')")
    command = [sys.executable, "-P", "-m", "vtc", "score", draws, "--out", "s.jsonl"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert not (tmp_path / "ran").exists()


def test_rescoring_a_release_never_uses_the_cache(faulty, score, calls, tmp_path):
    faulty(["one", "two"])
    score()
    api.release(tmp_path / "s.jsonl", tmp_path / "r")
    assert api.verify(f"release={tmp_path / 'r'}", rescore=True).rows[-1]["verdict"] == "pass"
    assert calls() == ["one\n", "two\n"] * 2
