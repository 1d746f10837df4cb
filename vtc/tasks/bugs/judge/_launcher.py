"""Builds the C launcher and talks to it. Everything untrusted starts through here."""

import fcntl
import os
import socket
import struct
import subprocess
import threading
import weakref
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import BinaryIO

from vtc.errors import Incomplete, Unavailable
from vtc.tasks.bugs.judge._store import Store
from vtc.tasks.bugs.judge._toolchain import NATIVE, Toolchain, unavailable
from vtc.tasks.bugs.judge._types import MIB, Limits

SOURCES = ("launcher.c", "confine.c", "run.c", "compile.c", "broker.c")
MESSAGE = struct.Struct("qqq")  # both `request` and `reply` in run.c
COMPILER_CPU_SECONDS = 60
COMPILER_MEMORY_BYTES = 4096 * MIB
COMPILER_FILE_BYTES = 512 * MIB
KEPT_DIAGNOSTICS_BYTES = 16384


class Ending(IntEnum):
    ENDED = 0
    OUT_OF_TIME = 1
    STARVED = 2


@dataclass(frozen=True)
class Exit:
    """Says how a program ended, before any of that is blamed on it."""

    ending: Ending
    code: int  # negative for a signal
    cpu_seconds: float
    output: bytes | None  # None if it was over the limit


class Launcher:
    """Starts compilers and programs in confinement."""

    def __init__(self, tools: Store, toolchain: Toolchain) -> None:
        self._tools = tools
        self._toolchain = toolchain
        self._server: _Server | None = None
        self._lock = threading.Lock()

    def landlock_version(self) -> int:
        """Returns the kernel's version of Landlock, or 0 if it has none."""
        try:
            done = subprocess.run([self._path(), "landlock"], capture_output=True)
        except PermissionError as error:
            raise Unavailable(
                f"The C++ judge cannot write or execute files in {self._tools.folder}. "
                "Put its cache in a folder of your own that is not mounted noexec."
            ) from error
        if done.returncode:
            raise Incomplete(f"The judge's launcher did not start: {done.stderr!r}")
        return int(done.stdout)

    def compile(self, folder: Path, *arguments: str, tool: str | None = None) -> tuple[int, str]:
        """Runs g++, or `tool`, confined to `folder`. Returns its status and last messages."""
        limits = (COMPILER_CPU_SECONDS, COMPILER_MEMORY_BYTES, COMPILER_FILE_BYTES)
        readable = (*self._toolchain.readable, str(self._tools.folder))
        command = [str(self._path()), "compile", *map(str, limits), *readable, "--"]
        # In memory, so that a full disk cannot swallow the message which says so.
        with _memory_file() as messages:
            status = subprocess.call(
                [*command, tool or self._toolchain.compiler, *arguments],
                cwd=folder,
                env=self._toolchain.environment,
                stdin=subprocess.DEVNULL,
                stdout=messages,
                stderr=messages,
            )
            messages.seek(max(0, messages.seek(0, os.SEEK_END) - KEPT_DIAGNOSTICS_BYTES))
            return status, messages.read().decode(errors="replace")

    def run(self, binary: BinaryIO, stdin: bytes, limits: Limits) -> Exit:
        """Runs a binary on one input, and says how it ended."""
        # Files and not pipes: a program's reads then return the same pieces on every run.
        with _memory_file() as source, _memory_file() as sink:
            source.write(stdin)
            source.seek(0)
            seals = fcntl.F_SEAL_WRITE | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SHRINK
            fcntl.fcntl(source, fcntl.F_ADD_SEALS, seals)
            # One spare byte shows the overflow of a program that ignores SIGXFSZ.
            request = MESSAGE.pack(
                round(limits.seconds * 1e9), limits.memory_bytes, limits.output_bytes + 1
            )
            files = [binary.fileno(), source.fileno(), sink.fileno()]
            ending, status, cpu = MESSAGE.unpack(self._exchange(request, files))
            size = os.fstat(sink.fileno()).st_size
            output = os.pread(sink.fileno(), size, 0) if size <= limits.output_bytes else None
        return Exit(Ending(ending), os.waitstatus_to_exitcode(status), cpu / 1e9, output)

    def close(self) -> None:
        if self._server is not None:
            self._server.stop()
            self._server = None

    def _exchange(self, request: bytes, files: list[int]) -> bytes:
        with self._lock:
            if self._server is None or self._server.owner != os.getpid():
                self._server = _Server(self._path())
            try:
                return self._server.exchange(request, files)
            except BaseException:
                # After Ctrl-C too: the late reply would be taken for the next run's.
                self.close()
                raise

    def _path(self) -> Path:
        return self._tools.path(f"launcher-{self._toolchain.key}", self._build)

    def _build(self, folder: Path) -> Path:
        # g++ applies "-x c" to one file only.
        sources = [word for name in SOURCES for word in ("-x", "c", str(NATIVE / name))]
        done = subprocess.run(
            [self._toolchain.compiler, "-O1", *sources, "-lseccomp", "-o", "launcher"],
            cwd=folder,
            env=self._toolchain.environment,
            capture_output=True,
            text=True,
        )
        if not done.returncode:
            return folder / "launcher"
        if any(sign in done.stderr for sign in (" seccomp.h: No such", "cannot find -lseccomp")):
            raise unavailable("libseccomp's development files (libseccomp-dev) are not installed")
        if "linux/landlock.h: No such" in done.stderr:
            raise unavailable("the kernel headers are older than Linux 5.13")
        raise Incomplete(f"Building the judge's launcher failed: {done.stderr[-2000:]}")


class _Server:
    """Keeps a launcher alive, so that a run costs one exec and no fork of Python."""

    def __init__(self, launcher: Path) -> None:
        self.owner = os.getpid()
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._socket.settimeout(None)
        theirs.setblocking(True)
        with theirs:
            # Its own session keeps the terminal's signals away from the program.
            self._process = subprocess.Popen(
                [launcher, "serve"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd="/",
                env={},
                start_new_session=True,
            )
        self.stop = weakref.finalize(self, _stop, self.owner, self._socket, self._process)

    def exchange(self, request: bytes, files: list[int]) -> bytes:
        try:
            socket.send_fds(self._socket, [request], files)
            reply = self._socket.recv(MESSAGE.size)
        except ConnectionError:
            reply = b""
        if len(reply) != MESSAGE.size:
            reason = self._process.communicate()[1].decode(errors="replace").strip()
            raise Incomplete(reason or "The judge's launcher was killed.")
        return reply


def _stop(owner: int, connection: socket.socket, process: subprocess.Popen[bytes]) -> None:
    connection.close()
    if os.getpid() == owner:  # a forked child leaves its parent's launcher alone
        with process:
            process.terminate()


def _memory_file() -> BinaryIO:
    return os.fdopen(os.memfd_create("vtc", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING), "r+b")
