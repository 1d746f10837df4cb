"""The compose services, in a copy of the checkout that belongs to a user who is not root."""

import json
import os
import shutil
import subprocess
import uuid

import pytest

from tests.support import ROOT, molecule_draws, read_jsonl, write_jsonl
from vtc import api

pytestmark = pytest.mark.container
OWNER = (4321, 4321) if os.geteuid() == 0 else (os.getuid(), os.getgid())


class Clone:
    def __init__(self, folder):
        self.folder = folder
        self.output = folder / "output"

    def compose(self, *arguments, **environment):
        command = ["docker", "compose", *map(str, arguments)]
        return subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def run(self, *arguments, code=0, **environment):
        done = self.compose("run", "--rm", *arguments, **environment)
        assert done.returncode == code, done.stdout[-3000:] + done.stderr[-3000:]
        return done

    def rows(self, *arguments):
        # The first run of a service prints its build's log first.
        out = self.run(*arguments, "--format=json").stdout
        return json.loads(out[out.rindex("[\n {") :])

    def hand_over(self):
        for path in [self.folder, *self.folder.rglob("*")]:
            os.chown(path, *OWNER)


@pytest.fixture(scope="module")
def clone(docker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone") / f"vtc-test-{uuid.uuid4().hex[:8]}"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    made = Clone(folder)
    made.hand_over()
    yield made
    made.compose("down", "--volumes", "--remove-orphans", "--rmi", "all")


def test_reproduce_prints_table_10_as_the_host_does(clone):
    expected = api.render(api.reproduce("table10"))
    assert clone.run("reproduce", "table10").stdout.endswith(expected)
    assert clone.run("reproduce", "table10").stdout == expected


def test_verify_rescores_and_passes(clone):
    out = clone.run("verify").stdout
    assert "pass: rescore molecule (paper): expected 960 draws, found 960 equal verdicts" in out
    assert "skipped" not in out.rpartition("test session starts")[2]


def test_verify_fails_on_a_changed_release(clone):
    results = shutil.copytree(ROOT / "artifact/reference", clone.output / "bad") / "results.json"
    results.write_text(results.read_text().replace('"value": 0.', '"value": 9.', 1))
    assert "fail: table10, row" in clone.run("verify", "release=output/bad", code=1).stdout


def test_a_task_s_image_scores_as_the_host_does_and_writes_as_the_owner(clone, tmp_path):
    draws = write_jsonl(clone.output / "d.jsonl", molecule_draws(["Cc1ccccc1", "I cannot."]))
    clone.run("molecule", "score", "output/d.jsonl", "--out", "output/new/s.jsonl")
    api.score(draws, tmp_path / "s.jsonl")
    assert read_jsonl(clone.output / "new/s.jsonl") == read_jsonl(tmp_path / "s.jsonl")
    for path in ("new", "new/s.jsonl"):
        assert ((clone.output / path).stat().st_uid, (clone.output / path).stat().st_gid) == OWNER


@pytest.mark.usefixtures("cpp")
def test_the_bugs_sample_scores_as_on_the_host(clone, tmp_path):
    api.generate("task=bugs", "edition=sample", "model=baseline/stored-tests", f"out={tmp_path}")
    (scored,) = tmp_path.glob("scored/bugs/sample/*.jsonl")
    rows = read_jsonl(scored)
    write_jsonl(clone.output / "bugs.jsonl", rows)
    clone.run("bugs", "score", "output/bugs.jsonl", "--out", "output/bugs-scored.jsonl")
    found = read_jsonl(clone.output / "bugs-scored.jsonl")
    assert [row | {"toolchain": None} for row in found] == [r | {"toolchain": None} for r in rows]
    assert len({outcome for row in found for outcome in row["outcomes"]}) == 5


@pytest.mark.parametrize(
    ("task", "baseline"), [("evidence", "question"), ("diagnosis", "case-text")]
)
def test_a_search_task_s_image_scores_its_sample_from_a_built_in_index(
    clone, tmp_path, task, baseline
):
    api.generate(f"task={task}", "edition=sample", f"model=baseline/{baseline}", f"out={tmp_path}")
    rows = read_jsonl(next(tmp_path.glob("scored/*/*/*.jsonl")))
    write_jsonl(clone.output / f"{task}.jsonl", rows)
    files = (f"output/{task}.jsonl", "--out", f"output/{task}-scored.jsonl")
    clone.run("--env=VTC_DATA=/read-only", task, "score", *files)
    assert read_jsonl(clone.output / f"{task}-scored.jsonl") == rows


def test_only_the_repair_service_has_the_docker_socket_and_only_by_name(clone):
    def with_socket(*options):
        config = json.loads(clone.compose(*options, "config", "--format=json").stdout)
        return [name for name, each in config["services"].items() if "docker.sock" in str(each)]

    assert (with_socket(), with_socket("--profile=*")) == ([], ["repair"])


def test_the_repair_service_validates_patches_from_inside_its_container(clone):
    socket = os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
    study = ("task=repair", "edition=sample", "instances=[notes-traversal]", "out=output/repair")
    clone.run("repair", "generate", *study, "model=baseline/known-fixes", DOCKER_SOCKET=socket)
    assert api.coverage(clone.output / "repair", k=[20]).rows[0]["vtc"] == 2
    assert (clone.output / "repair").stat().st_uid == OWNER[0]


def test_an_edition_goes_from_prepare_to_generate_to_reproduce(clone, stub):
    (clone.output / "own.smi").write_text("".join(f"{'C' * n}c1ccccc1\n" for n in range(20)))
    anything = ("task.options.min_molecules=1", "task.options.min_scaffolds=1")
    first = clone.rows("prepare", "molecule", "edition=own", "source=output/own.smi", *anything)[0]
    study = ("task=molecule", "edition=own", f"instances=[{first['instance']}]", "draws=20")
    model = ("model=openai-api/local/stub", f"base_url={stub.address}")
    clone.run("generate", *study, *model, "out=output/run", VTC_NETWORK="host")
    assert len(stub.requests) == 20
    assert clone.rows("reproduce", "table10", "release=output/run") == (
        api.reproduce("table10", f"release={clone.output / 'run'}").rows
    )


def test_an_offline_service_has_no_network_no_privileges_and_no_toolchain(clone):
    script = "ls /sys/class/net; grep CapEff /proc/self/status; touch /app/x /var/tmp/x; pip list"
    entry = "python -I /app/images/entrypoint.py sh -c"
    done = clone.run("--entrypoint", entry, "reproduce", script)
    assert "lo\nCapEff:\t0000000000000000\n" in done.stdout
    assert "eth" not in done.stdout.split("CapEff")[0]
    assert done.stderr.count("Read-only file system") == 2
    assert ("numpy" in done.stdout, "rdkit" in done.stdout) == (True, False)


def test_the_suite_passes_on_the_image_s_python_and_says_what_it_skipped(clone):
    out = clone.run("test").stdout
    for reason in ("needs the third-party data in ../shared", "needs a Docker engine"):
        assert reason in out
    assert "needs g++" not in out


def test_an_image_older_than_the_checkout_does_not_run(clone):
    clone.run("reproduce", "table10")
    settings = clone.folder / "conf/task/molecule.yaml"
    original = settings.read_text()
    try:
        settings.write_text(original.replace("budget: 20", "budget: 10"))
        refused = clone.run("reproduce", "table10", code=1)
        assert (refused.stdout, "conf/task/molecule.yaml" in refused.stderr) == ("", True)
        assert "--build" in refused.stderr
    finally:
        settings.write_text(original)
