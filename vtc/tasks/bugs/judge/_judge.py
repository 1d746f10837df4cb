"""Caches compiled programs, runs them, and holds the rules for a verdict."""

import hashlib
import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO

from vtc.errors import Incomplete
from vtc.tasks.bugs.judge._compiler import Compiler
from vtc.tasks.bugs.judge._launcher import Ending, Exit, Launcher
from vtc.tasks.bugs.judge._processor import chooses_instructions
from vtc.tasks.bugs.judge._selftest import check_compiler, check_programs
from vtc.tasks.bugs.judge._store import Store
from vtc.tasks.bugs.judge._toolchain import NATIVE, find_toolchain, unavailable
from vtc.tasks.bugs.judge._types import (
    MIB,
    CompileFailure,
    Limits,
    NeedsAnotherProcessor,
    Program,
    Run,
    Status,
    Unjudgeable,
)

DEFAULT_DISK_BYTES = 4096 * MIB
TOOLS_DISK_BYTES = 512 * MIB  # the precompiled headers of a few toolchains
# What a program can bring on itself. Any other signal (the OOM killer's) came from outside.
OWN_SIGNALS = ("SEGV", "BUS", "FPE", "ILL", "TRAP", "ABRT", "SYS", "ALRM", "VTALRM", "PROF", "XFSZ")


class Judge(AbstractContextManager["Judge"]):
    """Compiles and runs programs, one at a time. Make one per worker; they may share a folder.

    Raises Unavailable unless a self-test shows that confinement is in force.

    The binaries that a judge has compiled or run stay in the cache until it releases them or
    closes, whatever other judges add.
    """

    def __init__(self, cache_folder: Path, *, max_disk_bytes: int = DEFAULT_DISK_BYTES) -> None:
        self._toolchain = find_toolchain()
        folder = cache_folder.resolve()
        self._tools = Store(folder / "tools", TOOLS_DISK_BYTES)
        self._programs = Store(folder / "programs", max_disk_bytes)
        self._launcher = Launcher(self._tools, self._toolchain)
        self._compiler = Compiler(self._launcher, self._tools, self._toolchain)
        with _our_failures():
            self._self_test()
            self._programs.trim()

    def compile(self, source: str) -> Program | CompileFailure:
        """Returns a program that can be run, or the reason why g++ rejects the source.

        Raises Unjudgeable if only this judge cannot build it, and Incomplete if we failed.
        """
        program = Program(source, hashlib.sha256(source.encode(errors="surrogatepass")).hexdigest())
        with _our_failures():
            built = self._build(program)
        if isinstance(built, CompileFailure):
            return built
        built.close()
        return program

    def run(self, program: Program, stdin: bytes, limits: Limits) -> Run:
        """Runs a program on one input within the limits. It raises as `compile` does."""
        with _our_failures():
            binary = self._build(program)
            if isinstance(binary, CompileFailure):
                raise Unjudgeable(f"The program does not compile here: {binary.message}")
            with binary:
                result = self._launcher.run(binary, stdin, limits)
                if _is_doubtful(result, limits):
                    result = self._launcher.run(binary, stdin, limits)
        return _verdict(result, program)

    def release_programs(self) -> None:
        """Allows the eviction of the binaries used so far. They are built again if needed."""
        self._programs.release()

    def close(self) -> None:
        """Ends the launcher, releases all that the judge holds, and trims the cache.

        The judge can be used again afterwards.
        """
        self._launcher.close()
        for store in (self._programs, self._tools):
            store.release()
            with suppress(OSError):  # the next judge trims it too
                store.trim()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _self_test(self) -> None:
        with self._programs.scratch() as folder:
            check_compiler(self._launcher, folder)
            try:
                probe = self.compile((NATIVE / "selftest.cpp").read_text())
            except Unjudgeable as error:
                raise unavailable(f"a test program does not build ({error})") from error
            if isinstance(probe, CompileFailure):
                raise unavailable(f"a test program does not compile ({probe.message})")
            check_programs(partial(self.run, probe), folder)

    def _build(self, program: Program) -> BinaryIO | CompileFailure:
        name = f"{self._toolchain.key}-{program.digest}"
        if binary := self._programs.open(name):
            return binary
        with self._programs.scratch() as folder:
            built = self._compiler.build(program.source, folder)
            return self._programs.add(name, built) if isinstance(built, Path) else built


def shared_judge(cache_folder: Path) -> Judge:
    """Returns this process's judge for a folder. Close it after each use.

    Its self-test, and its checksums of the cache's files, are then made only once.
    """
    return _tested_judge(cache_folder.resolve(), find_toolchain().key)


@cache
def _tested_judge(cache_folder: Path, toolchain_key: str) -> Judge:
    with Judge(cache_folder) as judge:
        return judge


def _is_doubtful(result: Exit, limits: Limits) -> bool:
    """Tells whether the machine may be to blame for how a run ended."""
    if result.ending is Ending.OUT_OF_TIME:
        return result.cpu_seconds < limits.seconds
    return _was_disturbed(result)


def _was_disturbed(result: Exit) -> bool:
    if result.ending is Ending.ENDED and result.code < 0:
        return all(-result.code != signal.Signals[f"SIG{name}"] for name in OWN_SIGNALS)
    return result.ending is Ending.STARVED


def _verdict(result: Exit, program: Program) -> Run:
    if _was_disturbed(result):
        raise Incomplete(
            "A program was killed from outside, or got almost no CPU time. "
            "The machine is probably overloaded or out of memory."
        )
    if result.output is None:
        return Run(Status.OUTPUT_LIMIT)
    if result.ending is Ending.OUT_OF_TIME:
        return Run(Status.TIME_LIMIT)
    if result.code == -signal.SIGILL and chooses_instructions(program.source):
        raise NeedsAnotherProcessor("The program uses an instruction that this processor lacks.")
    return Run(Status.CRASHED) if result.code else Run(Status.OK, result.output)


@contextmanager
def _our_failures() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Incomplete(
            f"The judge could not use its cache or start a process: {error}"
        ) from error
