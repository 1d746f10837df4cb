import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.bugs.programs import DOUBLE, run
from vtc.errors import Unavailable
from vtc.tasks.bugs.judge import CompileFailure, Judge, _launcher

HEADERS = "".join(
    f"#include <{name}.h>\n"
    for name in ("fcntl", "sys/resource", "sys/socket", "sys/stat", "sys/syscall")
)


@pytest.fixture
def private(tmp_path):
    path = tmp_path / "private.h"
    path.write_text("int confidential;\n")
    return path


def reading_sources(path):
    return [
        f'#include "{path}"\nint main() {{}}',
        f'#include "/usr/include/../..{path}"\nint main() {{}}',
        f'#include "/proc/self/root{path}"\nint main() {{}}',
        # Spelt so, or on aarch64 the failure is put down to x86 assembly.
        f'#define A(x) a##x\nA(sm)(".incbin \\"{path}\\""); int main() {{}}',
        '#include "/proc/self/environ"\nint main() {}',
    ]


def is_refusal(message):
    return any(sign in message for sign in ("Permission denied", "file not found"))


def test_denied_calls_fail_and_the_program_goes_on(judge, private):
    calls = [
        'open(path, O_RDONLY)', 'open(path, O_WRONLY | O_TRUNC)', 'creat(other, 0600)',
        'mkdir(other, 0700)', 'rename(path, other)', 'unlink(path)', 'truncate(path, 0)',
        'chmod(path, 0)', 'stat(path, &about)', 'socket(AF_INET, SOCK_STREAM, 0)',
        'socket(AF_UNIX, SOCK_STREAM, 0)', 'fork()', 'execl("/bin/true", "true", nullptr)',
        'syscall(SYS_execveat, 99, "/bin/true", 0, 0, AT_EMPTY_PATH, 0)', 'kill(0, 0)',
        'raise(SIGSTOP)', 'setrlimit(RLIMIT_AS, &limit)', 'write(0, "x", 1)',
        'syscall(SYS_memfd_create, "x", 0)',
    ]  # fmt: skip
    body = f'const char *path = "{private}", *other = "{private}.new";'
    body += "struct stat about; rlimit limit; getrlimit(RLIMIT_AS, &limit);"
    body += "".join(f'printf("%ld ", (long){call});' for call in calls)
    results = run(judge, body, HEADERS).output.decode().split()
    assert dict(zip(calls, results, strict=True)) == dict.fromkeys(calls, "-1")
    assert private.read_text() == "int confidential;\n"
    assert list(private.parent.glob("private*")) == [private]


def test_what_submissions_leave_in_is_harmless(judge):
    body = 'if (fopen("input.txt", "r")) return 1; system("pause"); puts("on");'
    assert run(judge, body).output == b"on\n"


def test_a_program_inherits_no_descriptor_or_variable(judge):
    body = """for (int file = 3; file < 1024; file++) if (!close(file)) printf("%d ", file);
        printf("%d", environ[0] != 0);"""
    assert run(judge, body).output == b"0"


def test_the_compiler_cannot_read_other_files(judge, private):
    for text in reading_sources(private):
        failure = judge.compile(text)
        assert isinstance(failure, CompileFailure)
        assert is_refusal(failure.message)


@pytest.fixture(scope="module")
def python_without(cache, tmp_path_factory):
    """Runs a script, which has `judge`, on a kernel that seems to lack one system call."""
    wrapper = tmp_path_factory.mktemp("deny") / "deny_call"
    code = Path(__file__).with_name("deny_call.c")
    subprocess.run(["g++", "-x", "c", code, "-lseccomp", "-o", wrapper], check=True)
    start = "import pathlib, sys\nfrom vtc.tasks.bugs.judge import *\n"
    start += "judge = Judge(pathlib.Path(sys.argv[1]))\n"

    def run_script(call, folder, script="", *, container):
        return subprocess.run(
            [wrapper, call, sys.executable, "-c", start + script, folder],
            env={**os.environ, "VTC_CONTAINER": "1" if container else ""},
            capture_output=True,
            text=True,
        )

    return run_script


def test_a_host_without_landlock_is_refused(python_without, cache):
    error = python_without("landlock_create_ruleset", cache, container=False).stderr
    assert "Unavailable" in error
    assert "no Landlock" in error
    assert "docker compose run bugs" in error


def test_the_container_hides_files_without_landlock(python_without, own_cache, private):
    script = f"""
print(judge.run(judge.compile({DOUBLE!r}), b"21", Limits(5, 1 << 28)).output)
for text in {reading_sources(private)!r}:
    print(repr(judge.compile(text).message))"""
    done = python_without("landlock_create_ruleset", own_cache, script, container=True)
    assert done.returncode == 0, done.stderr
    answer, *messages = done.stdout.splitlines()
    assert answer == "b'42'"
    assert [is_refusal(message) for message in messages] == [True] * 5


@pytest.mark.parametrize("container", [False, True])
def test_no_seccomp_is_refused_everywhere(python_without, cache, container):
    error = python_without("seccomp", cache, container=container).stderr
    assert "Unavailable" in error
    assert "launcher: seccomp" in error


@pytest.mark.parametrize(
    ("file", "old", "new", "finding"),
    [
        ("run.c", '"read", ', '"read", "socket", ', "open a socket"),
        (
            "compile.c",
            "*job.command++ = NULL;",
            "*job.command++ = NULL; *--job.readable = HOLE;",
            "read the user's files",
        ),
    ],
)
def test_the_self_test_finds_a_hole(own_cache, tmp_path, monkeypatch, file, old, new, finding):
    native = shutil.copytree(_launcher.NATIVE, tmp_path / "native")
    new = new.replace("HOLE", f'"{own_cache}"')
    (native / file).write_text((native / file).read_text().replace(old, new))
    monkeypatch.setattr(_launcher, "NATIVE", native)
    for launcher in own_cache.glob("tools/launcher-*"):
        launcher.unlink()
    with pytest.raises(Unavailable, match=finding):
        Judge(own_cache)


def test_a_missing_compiler_points_to_the_container(cache, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unavailable, match=r"g\+\+ is not installed.*docker compose run bugs"):
        Judge(cache)


def test_a_missing_libseccomp_is_named(cache, monkeypatch, tmp_path):
    native = shutil.copytree(_launcher.NATIVE, tmp_path / "native")
    (native / "launcher.h").write_text("#error seccomp.h: No such file or directory")
    monkeypatch.setattr(_launcher, "NATIVE", native)
    with pytest.raises(Unavailable, match="libseccomp-dev"):
        Judge(tmp_path / "cache")
