"""Small programs, and ways to look at the judge's processes from outside."""

import os
import time
from pathlib import Path

from vtc.tasks.bugs.judge import Limits, Program

MIB = 1 << 20
LIMITS = Limits(5, 256 * MIB)
C_HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "string", "signal", "time", "unistd")
)
DOUBLE = '#include <cstdio>\nint main() { int n; scanf("%d", &n); printf("%d", 2 * n); }'


def source(body, before=""):
    return f"{C_HEADERS}{before}\nint main() {{ {body} }}\n"


def build(judge, text):
    program = judge.compile(text)
    assert isinstance(program, Program), program
    return program


def run(judge, body, before="", stdin=b"", limits=LIMITS):
    return judge.run(build(judge, source(body, before)), stdin, limits)


def descendants(pid):
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parent = int(stat.read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue
        if parent == pid:
            yield int(stat.parent.name)
            yield from descendants(int(stat.parent.name))


def find(argument, under=None):
    """The processes under this test whose first argument ends in `argument`."""
    for pid in descendants(under or os.getpid()):
        try:
            if Path(f"/proc/{pid}/cmdline").read_text().split("\0")[0].endswith(argument):
                yield pid
        except OSError:
            continue


def wait_for(condition):
    for _ in range(6000):
        if result := condition():
            return result
        time.sleep(0.005)
    raise AssertionError("it never happened")


def doubling(special=""):
    """Prints 2n, unless `special` does something else first."""
    return (
        "#include <stdio.h>\n#include <stdlib.h>\n"
        f'int main() {{ long n = 0; scanf("%ld", &n); {special}; printf("%ld", 2 * n); }}'
    )
