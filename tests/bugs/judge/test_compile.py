import os
import platform
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.bugs.programs import DOUBLE, LIMITS, build, find, run, source, wait_for
from vtc.errors import Incomplete
from vtc.tasks.bugs.judge import (
    CompileFailure,
    Judge,
    Program,
    Unjudgeable,
    _launcher,
    _processor,
    toolchain,
)
from vtc.tasks.bugs.judge._compiler import OPENS_WITH_HEADER

ALL = "#include <bits/stdc++.h>\n"
MACRO_BOMB = "#define A(x) x x x x x x x x x x\nA(A(A(A(A(A(A(A(A(;)))))))))"
# Seconds of constant evaluation, in little memory.
SLOW = """template <int N> constexpr int slow() {
    int sum = 0;
    for (int i = 0; i < 500; i++) for (int j = 0; j < 1000; j++) sum ^= i + j + N;
    return sum;
}
"""


def slow_source(calls):
    return SLOW + "".join(f"constexpr int x{i} = slow<{i}>();\n" for i in range(calls)) + source("")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("int main() { oops; }", "oops"),
        ("", "main"),
        ("void absent(); int main() { absent(); }", "undefined reference"),
        ('#include "debug.h"\nint main() {}', "No such file"),
        ("int main() { char c{1000}; }", "narrowing"),
        ('int main() { puts("out of memory, No space left"); }', "puts"),
        ("\0\udc80", "error"),
    ],
)
def test_sources_that_do_not_compile(judge, text, message):
    failure = judge.compile(text)
    assert isinstance(failure, CompileFailure)
    assert message in failure.message
    assert judge.compile(text) == failure


def test_contest_conditions(judge):
    body = 'printf("%ld %d %d %s %s", __cplusplus, __OPTIMIZE__, ONLINE_JUDGE, __FILE__, __TIME__);'
    assert run(judge, body).output == b"201703 1 1 main.cpp 00:00:00"
    assert toolchain()["architecture"] == platform.machine()
    assert "-O2 -std=gnu++17" in toolchain()["flags"]


@pytest.mark.slow
@pytest.mark.parametrize("header", [ALL, "#include <bit>\n#include <cstdio>\n"])
def test_a_source_that_needs_cpp20_is_compiled_as_that(judge, header):
    text = header + 'int main() { printf("%ld %d", __cplusplus, std::popcount(7u)); }'
    assert judge.run(build(judge, text), b"", LIMITS).output == b"202002 3"


def test_a_source_that_neither_standard_accepts_fails_with_the_message_of_cpp17(judge):
    text = "#if __cplusplus > 201703\n#error newer\n#else\n#error older\n#endif\n"
    assert "older" in judge.compile(text).message


def test_the_precompiled_header_is_used(judge, monkeypatch):
    """g++ ignores a header that it finds invalid, which would cost time and nothing else."""
    compile_, messages = _launcher.Launcher.compile, []

    def listing_headers(self, folder, *arguments, **options):
        extra = ["-H"] if "-Iheader" in arguments else []
        status, text = compile_(self, folder, *arguments, *extra, **options)
        messages.append(text)
        return status, text

    monkeypatch.setattr(_launcher.Launcher, "compile", listing_headers)
    program = build(judge, f"// hello\n{ALL}int main() {{ std::cout << std::gcd(12, 18); }}")
    assert judge.run(program, b"", LIMITS).output == b"6"
    assert any(text.startswith("! header/bits/stdc++.h.gch") for text in messages)


@pytest.mark.slow
def test_the_precompiled_header_changes_no_meaning(judge):
    assert isinstance(judge.compile("int main() { std::vector<int> v; }"), CompileFailure)
    assert isinstance(judge.compile("namespace std { int vector; } int main() {}"), Program)
    assert isinstance(judge.compile(f"{ALL}{ALL}int main() {{}}"), Program)
    checked = f"#define _GLIBCXX_ASSERTIONS\n{ALL}int main() {{ std::vector<int> v(1); v[1]; }}"
    assert not judge.run(build(judge, checked), b"", LIMITS).ok


@pytest.mark.parametrize(
    ("start", "usable"),
    [
        ("", True),
        ("\ufeff/* a **/ // b\r\n\n  ", True),
        ("#pragma GCC optimize(3)\n", False),
        ("/* a */ int x; /* b */\n", False),
        ("// continued \\\n", False),
        ("// a\r#define X\n", False),
        ("/* ", False),
    ],
)
def test_only_a_leading_include_is_precompiled(start, usable):
    assert bool(OPENS_WITH_HEADER.match(start + ALL)) is usable


def test_globals_may_have_the_names_of_libc_functions(judge):
    names = "int getenv[9], strlen, exit; inline int abort;\n"
    text = DOUBLE.replace("int main", names + "int main").replace(
        "2 * n", "strlen = n + exit + abort"
    )
    assert judge.run(build(judge, text), b"5", LIMITS).output == b"5"


def test_a_small_overrun_of_a_global_array_does_not_reach_libc(judge):
    body = """char *volatile start = table; memset(start - 512, 1, 2048);
        char *volatile text = strdup("fine"); printf("%s", text); free(text);"""
    assert run(judge, body, "char table[64];").output == b"fine"


def test_threads_are_noticed(judge):
    with pytest.raises(Unjudgeable, match="threads"):
        judge.compile("#include <thread>\nint main() { std::thread([] {}).join(); }")


def test_a_source_that_only_links_dynamically_is_noticed(judge):
    with pytest.raises(Unjudgeable, match="statically"):
        judge.compile("int free[9]; int main() {}")


def test_x86_sources_are_not_failures_on_another_architecture(judge, monkeypatch):
    monkeypatch.setattr(_processor.platform, "machine", lambda: "aarch64")
    with pytest.raises(Unjudgeable, match="x86"):
        judge.compile('#pragma GCC target("unknown-here")\nint main() {}')
    assert isinstance(judge.compile("int main() { target(1); }"), CompileFailure)


def test_an_instruction_that_would_silently_differ_is_noticed(monkeypatch):
    monkeypatch.setattr(_processor.platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(_processor, "_has_lzcnt", lambda: False)
    with pytest.raises(Unjudgeable, match="LZCNT"):
        _processor.check_extensions('#pragma GCC target("popcnt,lzcnt")')


@pytest.mark.parametrize(
    ("limit", "value", "text"),
    [
        ("COMPILER_CPU_SECONDS", 1, slow_source(50)),
        ("COMPILER_MEMORY_BYTES", 200 << 20, MACRO_BOMB),
        ("COMPILER_FILE_BYTES", 1 << 22, "char a[1 << 23] = {1}; int main() {}"),
    ],
    ids=["time", "memory", "file"],
)
def test_the_compiler_is_limited(judge, monkeypatch, limit, value, text):
    monkeypatch.setattr(_launcher, limit, value)
    with pytest.raises(Unjudgeable, match="too much"):
        judge.compile(text)


def test_a_killed_compiler_is_our_failure_and_is_not_remembered(judge):
    text = slow_source(1)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(judge.compile, text)
        os.kill(wait_for(lambda: next(find("cc1plus"), None)), signal.SIGKILL)
    assert isinstance(result.exception(), Incomplete)
    assert isinstance(judge.compile(text), Program)


def test_a_full_disk_is_our_failure_and_is_not_remembered(own_cache, monkeypatch):
    # What as and gold print on a full file system.
    reports = [
        "{standard input}:9: Fatal error: can't write 4 bytes: 'No space left on device'",
        "collect2: fatal error: ld terminated with signal 7 [Bus error]",
        "",
    ]
    with Judge(own_cache) as judge:
        for report in reports:
            with monkeypatch.context() as patch:
                patch.setattr(_launcher.Launcher, "compile", lambda *_, text=report: (1, text))
                with pytest.raises(Incomplete):
                    judge.compile(DOUBLE)
        assert isinstance(judge.compile(DOUBLE), Program)
