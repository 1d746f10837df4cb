"""Finds g++, and says exactly what judges a program."""

import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from vtc.errors import Incomplete, Unavailable
from vtc.utils.fingerprint import file_sha256, fingerprint

# Raise it when a change to the Python code makes verdicts incomparable with earlier ones.
VERSION = 1
# Contest judges define ONLINE_JUDGE; without it many submissions read a local file.
FLAGS = ("-O2", "-std=gnu++17", "-DONLINE_JUDGE")
# For a source that FLAGS do not compile. It comes after them, and the last -std wins.
FALLBACK_FLAG = "-std=gnu++20"
NATIVE = Path(__file__).parent / "native"
# Submissions were written for x86, where char is signed and a * b + c is rounded twice.
ARCHITECTURES = {"x86_64": (), "aarch64": ("-fsigned-char", "-ffp-contract=off")}
SYSTEM_PATHS = ("/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/usr/local/include")
PREFIX_FOLDERS = ("bin", "include", "lib", "lib64", "libexec")


def unavailable(reason: str) -> Unavailable:
    """Returns the error for a judge that cannot work here, with what to do about it."""
    if in_container():
        return Unavailable(
            f"The C++ judge cannot work in this container: {reason}. Start it as "
            "`docker compose run bugs ...`, without emulation and on Linux 5.9 or later."
        )
    return Unavailable(
        f"The C++ judge cannot work here: {reason}. "
        "Run the command in its container: `docker compose run bugs ...`."
    )


def in_container() -> bool:
    """Tells whether this runs in one of the project's own images."""
    return os.environ.get("VTC_CONTAINER") == "1"


@dataclass(frozen=True)
class Toolchain:
    """Describes the compiler and the tools that go with it."""

    compiler: str
    flags: tuple[str, ...]
    objcopy: str
    linker: str
    facts: dict[str, str]
    readable: tuple[str, ...]  # all that the confined compiler may read
    key: str  # changes whenever a binary or a verdict might

    @property
    def environment(self) -> dict[str, str]:
        # TMPDIR is the scratch folder. SOURCE_DATE_EPOCH fixes __DATE__ and __TIME__.
        return {**_environment(self.compiler), "TMPDIR": ".", "SOURCE_DATE_EPOCH": "0"}


def toolchain() -> dict[str, str]:
    """Returns what a scored draw records about the judge."""
    return dict(find_toolchain().facts)


def find_toolchain() -> Toolchain:
    """Describes the first real g++ on the path, or raises `Unavailable`."""
    if sys.platform != "linux" or platform.machine() not in ARCHITECTURES:
        raise unavailable("it needs Linux on x86_64 or aarch64")
    for folder in os.get_exec_path():
        found = shutil.which("g++", path=folder)
        # ccache and distcc pose as g++, and need what confinement denies.
        if found and "g++" in Path(found).resolve().name:
            return _describe(str(Path(found).absolute()))
    raise unavailable("g++ is not installed")


@cache
def _describe(compiler: str) -> Toolchain:
    def ask(*command: str) -> str:
        done = subprocess.run(command, capture_output=True, text=True, env=_environment(compiler))
        if done.returncode < 0:
            raise Incomplete(f"{command[0]} was killed")
        if done.returncode:
            raise unavailable(f"`{' '.join(command)}` fails")
        return done.stdout.partition("\n")[0]

    parts = [Path(ask(compiler, "-print-prog-name=cc1plus"))]
    parts += [Path(ask(compiler, f"-print-file-name={name}")) for name in ("libstdc++.a", "libc.a")]
    for part in parts:
        if not part.is_absolute():
            raise unavailable(f"g++ lacks {part}")

    # gold links twice as fast. It is optional, and used only where it has been tried.
    search = _environment(compiler)["PATH"]
    gold = platform.machine() == "x86_64" and shutil.which("ld.gold", path=search)
    linker, objcopy = (
        shutil.which(ask(compiler, f"-print-prog-name={name}"), path=search)
        for name in ("ld", "objcopy")
    )
    if not (linker and objcopy):
        raise unavailable("binutils is not installed")
    sources = {path.name: file_sha256(path) for path in NATIVE.iterdir() if path.is_file()}
    flags = (*FLAGS, *ARCHITECTURES[platform.machine()])
    facts = {
        "compiler": ask(compiler, "--version"),
        "flags": " ".join((*flags, "-static")),
        "fallback": FALLBACK_FLAG,
        "linker": ask(gold or linker, "--version"),
        "libc": " ".join(platform.libc_ver()),
        "architecture": platform.machine(),
        "judge": f"{VERSION}-{fingerprint(sources)}",
    }
    # The first line is "install: PREFIX/lib/gcc/TARGET/VERSION/".
    install = Path(ask(compiler, "-print-search-dirs").removeprefix("install: ")).resolve()
    prefix, target = install.parents[3], install.parent.name
    paths = [root / name for root in (prefix, Path("/usr")) for name in (*PREFIX_FOLDERS, target)]
    paths += map(Path, (*SYSTEM_PATHS, compiler, objcopy))
    readable = tuple(sorted({str(path.resolve()) for path in paths if path.exists()}))
    # A distribution's update can change these files and no version number.
    stamps = [(part.stat().st_size, part.stat().st_mtime_ns) for part in parts]
    code = {path.name: file_sha256(path) for path in Path(__file__).parent.glob("*.py")}
    key = fingerprint([facts, stamps, code])
    return Toolchain(compiler, flags, objcopy, "gold" if gold else "bfd", facts, readable, key)


def _environment(compiler: str) -> dict[str, str]:
    return {"PATH": f"{Path(compiler).parent}:/usr/bin:/bin", "LC_ALL": "C"}
