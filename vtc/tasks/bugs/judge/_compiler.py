"""Turns a source into a static binary, and tells its faults from ours."""

import os
import re
from pathlib import Path

from vtc.errors import Incomplete
from vtc.tasks.bugs.judge._launcher import Launcher
from vtc.tasks.bugs.judge._processor import check_extensions, check_portable
from vtc.tasks.bugs.judge._store import Store
from vtc.tasks.bugs.judge._toolchain import FALLBACK_FLAG, NATIVE, Toolchain
from vtc.tasks.bugs.judge._types import CompileFailure, Unjudgeable

# Messages then quote no source text, which could pass for one of the patterns below.
TERSE = ("-fmax-errors=1", "-fno-diagnostics-show-caret")
RUNTIME_SOURCES = ("runtime_memory.c", "runtime_seeds.c")
# The runtime starts before libc can check a stack guard or choose a memset.
RUNTIME_FLAGS = ("-O1", "-fno-stack-protector", "-fno-builtin", "-fno-stack-clash-protection")
# A static libc would call the program's `int getenv[9]` or `int strlen`; a shared one never does.
# Left global are main, C++ names, and the allocator, which a program may replace in both cases.
GLOBAL_NAMES = ("main", "_Z*", "DW.ref.*", "malloc", "calloc", "realloc", "free")
HIDE_C_NAMES = ("--wildcard", *(f"--keep-global-symbol={name}" for name in GLOBAL_NAMES))

# Anything before the include (a macro, a pragma) could change what the header means. A comment
# with a backslash may continue on the next line, so such a source is compiled plainly as well.
OPENS_WITH_HEADER = re.compile(
    r"\ufeff?(?:[ \t\r\n]|//[^\r\n\\]*[\r\n]|/\*(?:[^*\\]|\*(?!/))*\*/)*"
    r"#[ \t]*include[ \t]*<bits/stdc\+\+\.h>"
)
OVER_LIMITS = re.compile(
    r"time limit exceeded|File size limit exceeded|memory exhausted|out of memory"
    r"|internal compiler error"
)
MACHINE_TROUBLE = re.compile(
    r"No space left|Disk quota|Input/output error|Read-only file system|Too many open files"
    r"|Cannot allocate memory|Resource temporarily unavailable|Stale file handle|cannot execute"
    r"|signal terminated program|terminated with signal|^launcher: ",
    re.MULTILINE,
)
# A rejection has to be recognised as one. Whatever else goes wrong is ours.
REJECTION = re.compile(
    r":\d+(?::\d+)?: (?:(?:fatal )?[eE]rror|sorry)|undefined reference|multiple definition"
    r"|relocation (?:truncated|overflow)|failed to convert GOTPCREL|^cc1plus: error",
    re.MULTILINE,
)


class Compiler:
    """Runs g++ in confinement, and links each program with the runtime that makes it repeat."""

    def __init__(self, launcher: Launcher, tools: Store, toolchain: Toolchain) -> None:
        self._launcher = launcher
        self._tools = tools
        self._toolchain = toolchain
        # Inline variables would be "unique" symbols, which objcopy does not make local.
        self._flags = (*toolchain.flags, *TERSE, "-fno-gnu-unique")
        runtime = "".join((NATIVE / name).read_text() for name in RUNTIME_SOURCES)
        wrapped = set(re.findall(r"\b__wrap_(\w+)", runtime))
        self._link_flags = (
            *("-static", "-s", "-fno-use-linker-plugin", f"-fuse-ld={toolchain.linker}"),
            *("-Wl,-e,__vtc_start", *(f"-Wl,--wrap={name}" for name in sorted(wrapped))),
            "-Wl,--build-id=none,--trace-symbol=pthread_create",
        )

    def build(self, source: str, folder: Path) -> Path | CompileFailure:
        """Builds in the empty `folder`. Only plain g++ can declare that a source fails."""
        (folder / "main.cpp").write_bytes(source.encode(errors="surrogatepass"))
        os.utime(folder / "main.cpp", (0, 0))  # __TIMESTAMP__
        if not (OPENS_WITH_HEADER.match(source) and self._compile_with_header(folder)):
            failure = self._compile_plainly(folder)
            if failure and self._compile_plainly(folder, FALLBACK_FLAG):
                check_portable(source)
                return failure
        check_extensions(source)

        status, messages = self._link_statically(folder)
        if static_failure := _failure(status, messages):
            if failure := _failure(*self._launcher.compile(folder, "main.o", "-o", "plain")):
                return failure
            raise Unjudgeable(f"The program cannot be linked statically: {static_failure.message}")
        if "reference to pthread_create" in messages:
            raise Unjudgeable("The program uses threads, which the judge does not allow.")
        return folder / "main"

    def _link_statically(self, folder: Path) -> tuple[int, str]:
        status, messages = self._launcher.compile(
            folder, *HIDE_C_NAMES, "main.o", "hidden.o", tool=self._toolchain.objcopy
        )
        if status:
            raise Incomplete(f"objcopy could not finish ({status}): {messages}")
        padding = self._object("padding", ("runtime_padding.c",))
        (folder / "before.o").symlink_to(padding)
        (folder / "after.o").symlink_to(padding)
        (folder / "runtime.o").symlink_to(self._object("runtime", RUNTIME_SOURCES))
        objects = ("before.o", "hidden.o", "after.o", "runtime.o")
        return self._launcher.compile(folder, *self._link_flags, *objects, "-o", "main")

    def _compile_plainly(self, folder: Path, *flags: str) -> CompileFailure | None:
        return _failure(*self._launcher.compile(folder, *self._flags, *flags, "-c", "main.cpp"))

    def _compile_with_header(self, folder: Path) -> bool:
        header = self._tools.path(f"header-{self._toolchain.key}", self._build_header)
        (folder / "header/bits").mkdir(parents=True)
        (folder / "header/bits/stdc++.h.gch").symlink_to(header)
        arguments = (*self._flags, "-Iheader", "-c", "main.cpp")
        return self._launcher.compile(folder, *arguments)[0] == 0

    def _build_header(self, folder: Path) -> Path:
        (folder / "all.h").write_text("#include <bits/stdc++.h>\n")
        return self._build_tool(folder, *self._flags, "-x", "c++-header", "all.h")

    def _object(self, name: str, sources: tuple[str, ...]) -> Path:
        def build(folder: Path) -> Path:
            for source in (*sources, "runtime.h"):
                (folder / source).write_bytes((NATIVE / source).read_bytes())
            inputs = [word for source in sources for word in ("-x", "c", source)]
            return self._build_tool(folder, *RUNTIME_FLAGS, "-r", "-nostdlib", *inputs)

        return self._tools.path(f"{name}-{self._toolchain.key}", build)

    def _build_tool(self, folder: Path, *arguments: str) -> Path:
        status, messages = self._launcher.compile(folder, *arguments, "-o", "tool")
        if status:
            raise Incomplete(f"Building a part of the judge failed ({status}): {messages}")
        return folder / "tool"


def _failure(status: int, messages: str) -> CompileFailure | None:
    if status == 0:
        return None
    summary = "\n".join(line[:300] for line in messages.splitlines()[-8:])
    if OVER_LIMITS.search(messages):
        raise Unjudgeable(f"The program is too much for the compiler: {summary}")
    if status != 1 or MACHINE_TROUBLE.search(messages) or not REJECTION.search(messages):
        raise Incomplete(f"The compiler could not finish ({status}): {summary}")
    return CompileFailure(summary)
