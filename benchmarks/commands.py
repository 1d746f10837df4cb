"""Times each command through the command line, Python and its container, and prints a table.

    uv run python -m benchmarks.commands --zinc zinc250k.smi.gz --cruxeval DIR --game24 DIR

No code was tuned to the made-up draws, whose shape differs from those of the other benchmarks. Each
time is from one run with empty caches. A Python call is timed after vtc has been imported and used
once, as in a notebook. The images are built before any timing.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, redirect_stderr
from io import StringIO
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.generate import Stub, serving
from benchmarks.measure import seconds_of
from vtc import api
from vtc.records.editions import find_edition
from vtc.tasks.molecule import zinc
from vtc.utils.jsonl import read_objects, write_objects

ROOT = Path(__file__).resolve().parents[1]
NEW = "output/new"  # Everything that a command writes goes here, and is removed before the next.
OWN_SERVICES = ("reproduce", "generate", "prepare")
OWN_TASK = "def outcomes(instance, reply):\n    return reply.split()[-1:]\n"
WRAPPINGS = ("{}", "Here is one:\n\n```\n{}\n```\nIt meets the ranges.", "SMILES: **{}**")


class Size(NamedTuple):
    name: str
    instances: int  # Each has 6 configurations of `draws` draws.
    draws: int
    molecules: int
    requests: int
    public_set: str


SIZES = (Size("small", 10, 10, 200, 30, "game24"), Size("large", 900, 40, 20_000, 1500, "cruxeval"))


class Case(NamedTuple):
    name: str
    arguments: list[str]
    call: Callable[[], object]


def made_up_draws(size: Size) -> Iterator[dict[str, object]]:
    random = Random(0)
    for model, temperature in [(m, t) for m in ("a", "b", "c") for t in (0.3, 0.9)]:
        for instance in range(size.instances):
            for _ in range(size.draws):
                answer = f"answer {int(random.paretovariate(2 - temperature))}"
                yield {
                    "model": model,
                    "temperature": temperature,
                    "instance": f"question-{instance}",
                    "output": f"After {random.random()} of thought, I say: {answer}.",
                    "outcome": answer if random.random() < 0.6 else None,
                }


def with_labels(draws: Iterable[dict[str, object]]) -> Iterator[dict[str, object]]:
    """Turns the temperatures into checkpoints, and gives each draw a level and a length."""
    for draw in draws:
        level = ("easy", "hard", "harder")[len(str(draw["instance"])) % 3]
        step = {"step": 100 if draw.pop("temperature") == 0.3 else 200, "level": level}
        yield draw | step | {"output_tokens": len(str(draw["output"]))}


def batch_results(requests: Path, molecules: list[str]) -> Iterator[dict[str, object]]:
    """Answers each exported request with a molecule, as OpenAI's Batch API would."""
    for (_, request), smiles in zip(read_objects(requests), molecules, strict=False):
        choice = {"index": 0, "message": {"role": "assistant", "content": smiles}}
        body = {"model": "stub", "choices": [choice | {"finish_reason": "stop"}]}
        yield {"custom_id": request["custom_id"], "response": {"status_code": 200, "body": body}}


def study_of(size: Size) -> tuple[str, ...]:
    draws = f"draws={size.requests // 3}"
    return "task=molecule", "edition=sample", draws, "model=openai-api/local/stub"


def write_inputs(size: Size, molecules: list[str], public: Path) -> None:
    folder, random = Path("output", size.name), Random(1)
    shutil.copytree(public, folder / "public")
    write_objects(folder / "draws.jsonl", made_up_draws(size))
    api.release(folder / "draws.jsonl", folder / "release")
    write_objects(folder / "steps.jsonl", with_labels(made_up_draws(size)))
    (folder / "words.py").write_text(OWN_TASK)
    chosen = random.sample(molecules, size.molecules)
    (folder / "pool.smi").write_text("\n".join(chosen))
    prompts = list(find_edition("molecule", "paper").instances)[:10]
    replies = (
        {"task": "molecule", "instance": prompts[n % 10], "output": wrap.format(smiles)}
        for n, smiles in enumerate(chosen)
        for wrap in [random.choice(WRAPPINGS)]
    )
    write_objects(folder / "replies.jsonl", replies)
    api.score(folder / "replies.jsonl", folder / "scored.jsonl")
    api.release(folder / "scored.jsonl", folder / "molecules")
    api.generate(*study_of(size), "model.server=vllm", export=folder / "requests.jsonl")
    write_objects(folder / "results.jsonl", batch_results(folder / "requests.jsonl", chosen))


def cases(size: Size, address: str) -> Iterator[Case]:
    def case(name: str, *arguments: str, call: Callable[[], object]) -> Case:
        return Case(name, [name.split()[0], *arguments], call)

    def with_out(name: str, first: str, out: str, *settings: str) -> Case:
        function = getattr(api, name.split()[0])
        return case(
            name, first, "--out", out, *settings, call=lambda: function(first, out, *settings)
        )

    def plain(name: str, *arguments: str) -> Case:
        return case(name, *arguments, call=lambda: getattr(api, name.split()[0])(*arguments))

    folder = f"output/{size.name}"
    draws, release = f"{folder}/draws.jsonl", f"release={folder}/release"
    yield plain("coverage", draws)
    yield plain("rank", draws)
    steps = (f"{folder}/steps.jsonl", "labels=[step]", "by=level")
    yield plain("rank labels= by= tokens=", *steps, "tokens=200")
    sides = ("a.model=a", "a.temperature=0.3", "b.model=b", "b.temperature=0.9")
    yield plain("compare", draws, draws, *sides)
    yield case("mix", draws, "--k", "10", call=lambda: api.mix(draws, k=10))
    yield with_out("report", draws, f"{NEW}/report.html")
    yield plain("reproduce table10", "table10", release)
    yield plain("reproduce all", "all", release, f"out={NEW}")
    yield with_out("release", draws, NEW)
    yield plain("verify", release)
    yield with_out("fetch", size.public_set, NEW, f"source={folder}/public")
    yield with_out("score", f"{folder}/replies.jsonl", f"{NEW}/scored.jsonl")
    replies, results = (f"{folder}/{name}.jsonl" for name in ("replies", "results"))
    yield with_out("score task=FILE", replies, f"{NEW}/scored.jsonl", f"task={folder}/words.py")
    requests = f"requests={folder}/requests.jsonl"
    yield with_out("score requests=", results, f"{NEW}/scored.jsonl", requests)
    scored = f"release={folder}/molecules"
    yield case(
        "verify --rescore", "--rescore", scored, call=lambda: api.verify(scored, rescore=True)
    )
    support = ("task.options.min_molecules=10", "task.options.min_scaffolds=2")
    yield plain("prepare", "molecule", "edition=own", f"source={folder}/pool.smi", *support)
    served = (*study_of(size), f"base_url={address}", "check=false", f"out={NEW}")
    yield plain("generate", *served)
    yield plain("generate method=list", *served, "method=list")
    yield plain("generate --export", *study_of(size), "model.server=vllm", f"export={NEW}/a.jsonl")
    yield plain("doctor")


def compose(*arguments: str) -> list[str]:
    return ["docker", "compose", "--file", str(ROOT / "compose.yaml"), *arguments]


def process(*command: str) -> None:
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")


def times_of(case: Case) -> list[float]:
    def timed(job: Callable[..., object], *arguments: str) -> float:
        for folder in (NEW, "data"):
            shutil.rmtree(folder, ignore_errors=True)
        Path("data").mkdir()
        with redirect_stderr(StringIO()):
            return seconds_of(job, *arguments)

    other = "all" if case.name == "score requests=" else "molecule"  # the former has Inspect
    service = () if case.arguments[0] in OWN_SERVICES else (other,)
    return [
        timed(process, sys.executable, "-m", "vtc", *case.arguments),
        timed(case.call),
        timed(process, *compose("run", "--rm", *service, *case.arguments)),
    ]


def main(given: argparse.Namespace, work: Path, address: str) -> None:
    data = str(work / "data")
    os.environ.update(VTC_DATA=data, VTC_DATA_DIR=data, VTC_OUTPUT=str(work / "output"))
    os.environ["VTC_NETWORK"] = "host"
    Path("output").mkdir()
    for service in ("molecule", *OWN_SERVICES):
        process(*compose("run", "--rm", "--build", service, "--help"))
    molecules = zinc.load(given.zinc, work).smiles
    for size in SIZES:
        write_inputs(size, molecules, getattr(given, size.public_set))
    print("| Command | Small: command line | Python | Container | Large: command line ", end="")
    print(f"| Python | Container |\n|---|{'--:|' * 6}")
    for small, large in zip(*(cases(size, address) for size in SIZES), strict=True):
        if not given.commands or small.name in given.commands:
            shutil.rmtree(NEW, ignore_errors=True)
            with redirect_stderr(StringIO()):
                small.call()
            cells = (f"{seconds:.2f}" for each in (small, large) for seconds in times_of(each))
            print(f"| `{small.name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", help="the rows to time; default: all")
    for name in ("zinc", "cruxeval", "game24"):
        parser.add_argument(f"--{name}", type=lambda text: Path(text).resolve(), required=True)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work, chdir(work), serving(Stub(latency=0)) as address:
        main(arguments, Path(work), address)
