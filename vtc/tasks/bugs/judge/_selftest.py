"""Shows that confinement is in force before anything untrusted is compiled or run."""

from collections.abc import Callable
from pathlib import Path

from vtc.errors import Incomplete
from vtc.tasks.bugs.judge._launcher import Launcher
from vtc.tasks.bugs.judge._toolchain import in_container, unavailable
from vtc.tasks.bugs.judge._types import MIB, Limits, Run, Status

ROOMY = Limits(10, 64 * MIB, output_bytes=4096)
BRIEF = Limits(0.005, 64 * MIB)


def check_compiler(launcher: Launcher, folder: Path) -> None:
    """Checks that the compiler can read its own folder, and not the one above."""
    if not launcher.landlock_version() and not in_container():
        raise unavailable("the kernel has no Landlock")
    work = folder / "work"
    work.mkdir()
    (folder / "outside.h").write_text("private\n")
    (work / "inside.h").write_text("public\n")

    def include(name: str) -> tuple[int, str]:
        (work / "test.cpp").write_text(f'#include "{name}"\n')
        return launcher.compile(work, "-E", "test.cpp")

    status, messages = include("inside.h")
    if status < 0:
        raise Incomplete("The judge's self-test was killed.")
    if status or "public" not in messages:
        raise unavailable(f"the compiler does not run in confinement ({messages.strip()})")
    status, messages = include("../outside.h")
    if not status or "Permission denied" not in messages:
        raise unavailable("the compiler can read the user's files")


def check_programs(run: Callable[[bytes, Limits], Run], folder: Path) -> None:
    """Checks that the judge confines programs.

    `run` runs native/selftest.cpp.
    """
    bait = folder / "bait"
    bait.touch()
    try:
        escape = run(b"escape " + bytes(bait), ROOMY)
    except Incomplete as error:
        if str(error).startswith("launcher: "):  # a step of confinement was refused
            raise unavailable(str(error)) from error
        raise
    if not escape.ok:
        raise unavailable(f"a correct test program ends as {escape.status}")
    if escape.output != b"depth 4096":
        escapes = escape.output.decode(errors="replace").rpartition("; ")[0]
        raise unavailable(f"a program can {escapes}")
    if run(b"flood", ROOMY).status is not Status.OUTPUT_LIMIT:
        raise unavailable("output is not limited")
    if run(b"spin", BRIEF).status is not Status.TIME_LIMIT:
        raise unavailable("time is not limited")
