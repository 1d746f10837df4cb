"""Whatever stops a run, the same command ends with exactly the full grid."""

import random
import re
import resource
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import product

import pytest

from tests.stub_server import completion, failure
from tests.support import read_jsonl


def unique(number):
    """A SMILES that names its request."""
    return "CC" + f"{number:012b}".translate(str.maketrans("01", "CN"))


def on_disk(folder):
    texts = (path.read_text() for path in folder.glob("draws/*/*/[!.]*"))
    return {found for text in texts for found in re.findall(r'"output":"(\w+)".*\}\n', text)}


@pytest.mark.slow
def test_ten_kills_at_random_points_lose_and_double_nothing(stub, stored, tmp_path):
    study = ["task=molecule", "edition=sample", "arm=[main,chain]", "draws=10", "chains=2"]
    model = ["model=openai-api/local/stub", f"base_url={stub.address}", "connections=4"]
    command = [sys.executable, "-m", "vtc", "generate", *study, *model, "temperature=[0.6,1.2]"]
    chance, asked, kept = random.Random(0), threading.Semaphore(0), set()

    def reply(number, _):
        asked.release()
        time.sleep(0.03)
        return completion(unique(number))

    stub.reply = reply
    for _ in range(10):
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
            for _ in range(chance.randint(1, 22)):
                assert asked.acquire(timeout=120)
            time.sleep(chance.random() / 20)
            process.kill()
        before, kept = kept, on_disk(tmp_path / "output")
        assert before <= kept
        while asked.acquire(blocking=False):
            pass
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    draws = {(d["temperature"], d["instance"], d.get("chain"), d["draw"]): d for d in stored()}
    instances = {draw["instance"] for draw in draws.values()}
    assert set(draws) == set(product((0.6, 1.2), instances, (None, 0, 1), range(10)))
    outputs = {draw["output"] for draw in stored()}
    assert (len(stored()), len(outputs), len(kept) > 30, kept <= outputs) == (180, 180, True, True)
    sent = {unique(n): request["messages"][0]["content"] for n, request in enumerate(stub.requests)}
    for (*chain, position), draw in draws.items():
        before = [draws[*chain, n]["output"] for n in range(position) if draw["arm"] == "chain"]
        assert re.findall("^CC[CN]{12}$", sent[draw["output"]], re.MULTILINE) == before


@pytest.mark.slow
def test_a_full_disk_keeps_the_finished_draws(generate, arguments, stub, stored, tmp_path):
    stub.reply = lambda n, _: completion(f"{n} " + "word " * 4000)
    full = subprocess.run(
        [sys.executable, "-m", "vtc", *arguments, "draws=12"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000)),
    )
    assert (full.returncode, "File too large" in full.stderr) == (1, True)
    assert "Traceback" not in full.stderr
    before = read_jsonl(next(tmp_path.rglob("*.partial")))
    assert generate("draws=12").code == 0
    assert [draw["draw"] for draw in stored("draws")] == list(range(12))
    assert [draw in stored("draws") for draw in before] == [True] * 7


@pytest.mark.slow
def test_a_server_that_goes_away_ends_the_run_soon(generate, stub, stored):
    stub.reply = lambda n, _: completion("C") if n < 5 else failure(503)
    result = generate("draws=200", "temperature=[0.6,1.2]", "connections=2")
    assert (result.code, len(stub.requests) < 60) == (1, True)
    assert "5 of 400 draws are kept" in result.err


@pytest.mark.slow
def test_an_instance_that_always_fails_holds_up_no_other_draw(generate, stub):
    stub.reply = lambda _, request: failure(400) if "Da" in str(request) else completion("C")
    study = ("instances=[MolWt:70..200,NumHDonors:1..3]", "draws=20", "temperature=[0.6,1.0]")
    assert "40 of 80 draws are kept" in generate(*study, "rounds=1").err


@pytest.mark.slow
def test_a_half_finished_run_waits_for_its_server(generate, stub):
    stub.pose_as("vllm")
    stub.reply = lambda n, _: failure(503) if n else completion("C")
    generate("draws=2")
    assert "No server answers" in generate("draws=2", "base_url=http://127.0.0.1:1/v1").err


@pytest.mark.slow
def test_a_resumed_run_asks_for_all_that_it_lacks_at_once(generate, stub, stored):
    study = ("instances=[MolWt:70..200,NumHDonors:1..3]", "draws=3", "connections=5")
    stub.reply = lambda n, _: failure(400) if n else completion("C")
    assert "1 of 6 draws are kept" in generate(*study, "rounds=1").err

    everyone = threading.Barrier(5, timeout=20)

    def reply_when_all_have_asked(*_):
        with suppress(threading.BrokenBarrierError):
            everyone.wait()
        return completion("C")

    stub.reply = reply_when_all_have_asked
    generate(*study)
    assert (len(stored()), everyone.broken) == (6, False)
