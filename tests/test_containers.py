"""The compose services, in a copy of the checkout that belongs to a user who is not root."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import pytest

from tests.support import ROOT, doc_blocks, doc_commands, molecule_draws, read_jsonl, write_jsonl
from vtc import api

pytestmark = pytest.mark.container
TASKS = ("molecule", "bugs", "repair", "diagnosis", "evidence")
SOCKET = os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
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
            env=os.environ | {"DOCKER_SOCKET": SOCKET} | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def run(self, *arguments, code=0, **environment):
        done = self.compose("run", "--rm", *arguments, **environment)
        assert done.returncode == code, done.stdout[-3000:] + done.stderr[-3000:]
        return done

    def rows(self, *arguments, code=0):
        # The first run of a service prints its build's log first.
        out = self.run(*arguments, "--format=json", code=code).stdout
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
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEBIAN_SNAPSHOT", "http://127.0.0.1:9")  # tests never use the real archive
        yield made
    made.compose("--profile=repair", "down", "--volumes", "--remove-orphans", "--rmi", "all")


@pytest.fixture
def empty_engine():
    """The variables that lead to a new Docker engine, in a network namespace with nothing in it."""
    if os.geteuid() != 0 or not shutil.which("dockerd"):
        pytest.skip("needs root and dockerd")
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        engine = {"DOCKER_HOST": f"unix://{home}/docker.sock"}
        # Without this file it would write a key to /etc/docker. Later engines have no such key.
        is_old = " 20." in subprocess.check_output(["dockerd", "--version"], text=True)
        Path(home, "daemon.json").write_text(
            json.dumps({"deprecated-key-path": f"{home}/key"} if is_old else {})
        )
        places = {
            "config-file": "daemon.json",
            "data-root": "data",
            "exec-root": "exec",
            "pidfile": "pid",
        }
        flags = [f"--{flag}={home}/{name}" for flag, name in places.items()]
        flags += [f"--host={engine['DOCKER_HOST']}", "--bridge=none", "--iptables=false"]
        daemon = subprocess.Popen(
            ["unshare", "--net", "--mount", "dockerd", *flags], stderr=subprocess.DEVNULL
        )
        try:
            listing = ["docker", "images", "--quiet"]
            while (
                images := subprocess.run(listing, env=os.environ | engine, capture_output=True)
            ).returncode:
                assert daemon.poll() is None
                time.sleep(0.5)
            assert images.stdout == b""
            yield engine
        finally:
            daemon.terminate()
            daemon.wait(60)


@pytest.fixture
def lone_network(clone, tmp_path):
    """The variable that puts `node` containers on one loopback address, with no way in or out."""
    name = f"{clone.folder.name}-network"
    waiting = ("--detach", "--name", name, "--entrypoint", "sleep 900", "molecule")
    assert clone.compose("run", *waiting).returncode == 0
    override = tmp_path / "network.yaml"
    override.write_text(json.dumps({"services": {"node": {"network_mode": f"container:{name}"}}}))
    yield {"COMPOSE_FILE": f"compose.yaml:{override}"}
    subprocess.run(["docker", "rm", "--force", name], check=True, capture_output=True)


def test_a_task_s_service_needs_no_other_image_of_ours(clone):
    def images():
        listing = ["docker", "images", "--format={{.Repository}}", f"{clone.folder.name}-*"]
        return subprocess.check_output(listing, text=True).split()

    clone.compose("down", "--rmi", "all")
    assert images() == []
    assert "molecule" in [row["job"] for row in clone.rows("molecule", "doctor") if row["ready"]]
    assert images() == [f"{clone.folder.name}-molecule"]


def test_reproduce_prints_table_10_as_the_host_does(clone):
    expected = api.render(api.reproduce("table10"))
    assert clone.run("reproduce", "table10").stdout.endswith(expected)
    assert clone.run("reproduce", "table10").stdout == expected


def test_the_evaluator_s_guide_runs_as_it_is_written(clone):
    printed = ""
    for block in doc_blocks(ROOT / "docs/evaluate.md"):
        if block.language == "text":
            assert set(block.text.splitlines()) - {"..."} <= set(printed.splitlines())
        for command in doc_commands(block) if not block.needs else ():
            assert command[:3] == ["docker", "compose", "run"]
            printed = clone.run(*command[3:]).stdout
    assert len(list((clone.output / "exhibits").iterdir())) == 13 * 5 + 3 * 4 + 1


@pytest.mark.parametrize("task", TASKS)
def test_a_task_s_image_rescores_its_own_draws_and_no_others(clone, task):
    rows = clone.rows(task, "verify", "--rescore", code=1)
    found = {row["check"].split()[1]: row for row in rows if "rescore" in row["check"]}
    # Those two need the same libraries.
    able = {"evidence", "diagnosis"} if task in ("evidence", "diagnosis") else {task}
    assert found[task]["verdict"] == "pass"
    assert all(found[other]["actual"].startswith("not rescored") for other in set(TASKS) - able)


def test_an_image_records_what_it_is_made_of(clone):
    clone.run("bugs", "--version")  # the first run prints its build's log
    script = "cd /opt/record && cat base.txt compiler.txt packages.txt python.txt"
    base, compiler, *packages = clone.run(
        "--entrypoint", "sh -c", "bugs", script
    ).stdout.splitlines()
    assert re.fullmatch(r"\S*debian:bookworm\S* [0-9a-f]{64}", base)
    assert compiler.startswith("g++ (Debian 12")
    assert {"g++", "numpy"} <= {re.split("\t|==", line)[0] for line in packages}
    if os.environ.get("ALLOW_NEWER_PACKAGES") != "1":
        lock = (ROOT / "images/bugs/packages-lock.txt").read_text()
        architecture = re.search(r"^libc6:(\w+)", "\n".join(packages), re.MULTILINE)[1]
        locked = set(re.findall(rf"^{architecture} (\S+)", lock, re.MULTILINE))
        assert any(each.startswith("g++-12=") for each in locked)
        assert locked <= {re.sub(r"(:\w+)?\t", "=", line) for line in packages}


def test_a_user_s_folders_mount_through_variables(clone, tmp_path):
    (out := tmp_path / "out").mkdir()
    release = shutil.copytree(ROOT / "tests/stored/1/release", tmp_path / "mine")
    folders = {"VTC_INPUT": str(release), "VTC_OUTPUT": str(out), "VTC_DATA_DIR": str(tmp_path)}
    clone.run("reproduce", "tables", "release=input", **folders)
    stored = json.loads((release / "results.json").read_text())["table10"]
    assert json.loads((out / "exhibits/table10.json").read_text()) == stored


def test_vllm_needs_its_profile_and_is_published_on_loopback_only(clone):
    def services(*options):
        done = clone.compose(
            *options, "config", "--format=json", VTC_MODEL="glm-4.7", VTC_VLLM_FLAGS="-tp 8"
        )
        return json.loads(done.stdout)["services"]

    vllm = services("--profile=gpu")["vllm"]
    assert ("vllm" in services(), vllm["command"]) == (False, ["glm-4.7", "-tp", "8"])
    assert [port["host_ip"] for port in vllm["ports"]] == ["127.0.0.1"]
    assert vllm["image"].startswith("vllm/vllm-openai:v0.21.0@sha256:")


def test_an_archive_restores_into_an_empty_engine_without_a_network(clone, empty_engine, tmp_path):
    git = ["git", "-c", "safe.directory=*", "-c", "user.name=t", "-c", "user.email=t@localhost"]
    source = shutil.copytree(clone.folder, tmp_path / "source")
    for step in ("init", "add --all", "commit --message=all"):
        subprocess.run([*git, *step.split()], cwd=source, check=True, capture_output=True)
    archive = [
        sys.executable,
        "-m",
        "vtc",
        "archive",
        "services=[reproduce]",
        f"out={tmp_path / 'a'}",
    ]
    subprocess.run(archive, cwd=source, check=True)
    (saved,) = json.loads((tmp_path / "a/images.json").read_text())
    subprocess.run(["docker", "rmi", saved["image"]], check=True)

    subprocess.run(["sh", tmp_path / "a/restore.sh"], env=os.environ | empty_engine, check=True)
    restored = Clone(next(path for path in (tmp_path / "a").iterdir() if path.is_dir()))
    table = restored.run("reproduce", "table10", "release=output/release", **empty_engine).stdout
    assert table == api.render(api.reproduce("table10"))

    (source / "README.md").write_text("changed")
    assert (
        "commit them first"
        in subprocess.run(archive, cwd=source, capture_output=True, text=True).stderr
    )


def test_verify_fails_on_a_changed_release(clone):
    results = (
        shutil.copytree(ROOT / "tests/stored/1/release", clone.output / "bad") / "results.json"
    )
    results.write_text(results.read_text().replace('"value": 0.', '"value": 9.', 1))
    assert "fail: table10, row" in clone.run("verify", "release=output/bad", code=1).stdout


def test_a_task_s_image_scores_as_the_host_does_and_writes_as_the_owner(clone, tmp_path):
    draws = write_jsonl(clone.output / "d.jsonl", molecule_draws(["Cc1ccccc1", "I cannot."]))
    clone.run("molecule", "score", "output/d.jsonl", "--out", "output/new/s.jsonl")
    api.score(draws, tmp_path / "s.jsonl")
    assert read_jsonl(clone.output / "new/s.jsonl") == read_jsonl(tmp_path / "s.jsonl")
    for path in ("new", "new/s.jsonl"):
        assert ((clone.output / path).stat().st_uid, (clone.output / path).stat().st_gid) == OWNER


def test_a_cluster_of_node_services_scores_as_the_host_does(clone, lone_network, tmp_path):
    def docker(*arguments, check=True):
        names = {"ray-": f"{clone.folder.name}-ray-", "HEAD:": "127.0.0.1:"}
        arguments = [re.sub("ray-|HEAD:", lambda m: names[m[0]], each) for each in arguments]
        environment = os.environ | lone_network | {"VTC_TASK": "molecule"}
        done = subprocess.run(
            ["docker", *arguments], cwd=clone.folder, env=environment, capture_output=True
        )
        assert done.returncode == 0 or not check, done.stderr.decode()[-3000:]
        return done.stdout

    draws = write_jsonl(clone.output / "draws.jsonl", molecule_draws(["Cc1ccccc1", "I cannot."]))
    (block,) = [b for b in doc_blocks(ROOT / "docs/cluster.md") if "docker exec" in b.text]
    _, *starts, score = (command[1:] for command in doc_commands(block))
    try:
        for start in starts:
            docker(*start)
            name, deadline = start[start.index("--name") + 1], time.monotonic() + 180
            while b"block forever" not in docker("logs", name):
                assert time.monotonic() < deadline
                time.sleep(0.5)
        docker(*score)
        # A container of its own sees no node.
        entry = ("--entrypoint", "python /app/images/entrypoint.py")
        impatient = ("--env", "RAY_gcs_server_request_timeout_seconds=3")
        again = ("vtc", "verify", "--rescore", "executor=ray", "executor.address=127.0.0.1:6379")
        apart = clone.run(
            *entry, *impatient, "node", *again, code=2, VTC_TASK="molecule", **lone_network
        )
    finally:
        docker("rm", "--force", "ray-head", "ray-worker", check=False)
        docker("rmi", f"{clone.folder.name}-molecule-ray", check=False)
    assert "in the node's container" in apart.stderr
    api.score(draws, tmp_path / "s.jsonl")
    assert read_jsonl(clone.output / "scored.jsonl") == read_jsonl(tmp_path / "s.jsonl")


def test_only_the_repair_service_has_the_docker_socket_and_only_by_name(clone):
    def with_socket(*options):
        config = json.loads(clone.compose(*options, "config", "--format=json").stdout)
        return [name for name, each in config["services"].items() if "docker.sock" in str(each)]

    assert (with_socket(), with_socket("--profile=*")) == ([], ["repair"])


def test_the_repair_service_validates_patches_from_inside_its_container(clone):
    study = ("task=repair", "edition=sample", "instances=[notes-traversal]", "out=output/repair")
    clone.run("repair", "generate", *study, "model=baseline/known-fixes")
    assert api.coverage(clone.output / "repair", k=[20]).rows[0]["vtc"] == 2
    assert (clone.output / "repair").stat().st_uid == OWNER[0]


def test_a_missing_docker_socket_is_named_and_no_folder_takes_its_place(clone, tmp_path):
    missing = tmp_path / "docker.sock"
    done = clone.run("repair", "--version", code=1, DOCKER_SOCKET=str(missing))
    assert str(missing) in done.stderr
    assert not missing.exists()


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


def test_a_batch_goes_from_export_to_scores(clone):
    study = ("task=molecule", "edition=sample", "draws=2", "model=openai-api/local/stub")
    clone.run("generate", *study, "model.server=vllm", "--export", "output/requests.jsonl")
    message = {"role": "assistant", "content": "no molecule here"}
    body = {"model": "stub", "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
    with (clone.output / "results.jsonl").open("w") as results:
        for line in (clone.output / "requests.jsonl").read_text().splitlines():
            answer = {"response": {"status_code": 200, "body": body}}
            print(json.dumps({"custom_id": json.loads(line)["custom_id"]} | answer), file=results)
    files = ("output/results.jsonl", "requests=output/requests.jsonl", "--out", "output/b.jsonl")
    assert [row["draws"] for row in clone.rows("all", "score", *files)] == [6]


def test_an_offline_service_has_no_network_no_privileges_and_no_toolchain(clone):
    script = "ls /sys/class/net; grep CapEff /proc/self/status; touch /app/x /var/tmp/x; pip list"
    entry = "python -I /app/images/entrypoint.py sh -c"
    done = clone.run("--entrypoint", entry, "reproduce", script)
    assert "lo\nCapEff:\t0000000000000000\n" in done.stdout
    assert "eth" not in done.stdout.split("CapEff")[0]
    assert done.stderr.count("Read-only file system") == 2
    assert ("numpy" in done.stdout, "rdkit" in done.stdout) == (True, False)


def test_the_suite_passes_on_the_image_s_python_and_says_what_it_skipped(clone):
    assert "need Docker, vLLM or the data in ../shared" in clone.run("test").stdout
    # The judge's confinement and the image's own compiler decide verdicts, so none is left out.
    out = clone.run("test", "--slow", "tests/bugs", "tests/repair/test_containers.py").stdout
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
