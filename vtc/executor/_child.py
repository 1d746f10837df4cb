"""Runs a function in a process of its own, which can crash or be killed without harm.

Unlike multiprocessing's, such a process neither forks our threads nor reruns the user's script.
It imports nothing from the working folder, which may be someone else's release, and it
gets time to remove its containers. The pickles pass only between it and its parent.
"""

import atexit
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakSet

from vtc.errors import Incomplete, VtcError

Result = TypeVar("Result")

_SECONDS_TO_CLEAN_UP = 20
_START = "import sys; sys.path[:] = sys.argv[1:]; from vtc.executor._child import serve; serve()"


class ChildFailed(Incomplete):
    """A worker failed. `reason` names its signal or exception, or is None if its time ran out."""

    def __init__(self, reason: str | None, details: str = "") -> None:
        super().__init__(reason, details)
        self.reason, self.details = reason, details

    def __str__(self) -> str:
        return f"a worker process failed ({self.reason or 'out of time'})\n{self.details}".strip()


class _Child:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.thread: threading.Thread | None = None  # that is waiting for it

    def call(self, work: Callable[[], Any], seconds: float | None) -> Any:
        """Returns the result of `work`, or the exception that it raised."""
        requests, replies = self.process.stdin, self.process.stdout
        assert requests
        assert replies
        request = pickle.dumps((dict(os.environ), sys.path, Path.cwd(), pickle.dumps(work)))
        timer = threading.Timer(seconds or threading.TIMEOUT_MAX, _end, [[self]])
        timer.daemon = True
        started = time.monotonic()
        timer.start()
        try:
            requests.write(request)
            requests.flush()
            return pickle.load(replies)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            _end([self])
            if seconds and time.monotonic() - started >= seconds:
                return ChildFailed(None)
            code = self.process.returncode
            return ChildFailed(signal.Signals(-code).name if code < 0 else f"exit {code}")
        finally:
            timer.cancel()

    def close(self) -> None:
        _end([self])
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            with suppress(OSError):
                pipe.close()


_children: list[_Child] = []
_interrupted: WeakSet[threading.Thread] = WeakSet()
_lock = threading.Lock()


def isolated(
    work: Callable[[], Result], seconds: float | None = None, *, fresh: bool = False
) -> Result:
    """Raises `ChildFailed` for whatever ends `work` but a `VtcError` or an `OSError`.

    A process is used again for later work, unless it is asked to be `fresh`.
    """
    with _lock:
        if threading.current_thread() in _interrupted:
            raise CancelledError
        idle = (c for c in _children if c.thread is None and c.process.poll() is None)
        if (child := next(idle, None)) is None or fresh:
            _children.append(child := _Child())
        child.thread = threading.current_thread()
    reply: Any = ChildFailed("interrupted")
    try:
        reply = child.call(work, seconds)
    finally:
        if fresh or isinstance(reply, ChildFailed):  # a second try gets a process with no past
            child.close()
            with _lock:
                _children.remove(child)
        child.thread = None
    if isinstance(reply, BaseException):
        raise reply
    return reply  # type: ignore[no-any-return]


def warm_up(work: Callable[[], object]) -> None:
    """Has a process do `work` in the background, so that a later call finds its imports done."""

    def try_it() -> None:
        with suppress(VtcError):  # the later call will meet it again, and say so
            isolated(work)

    threading.Thread(target=try_it, daemon=True).start()


def interrupt(threads: set[threading.Thread]) -> None:
    """Ends these threads' calls of `isolated`, and refuses their further ones."""
    with _lock:
        _interrupted.update(threads)
        busy = [child for child in _children if child.thread in threads]
    _end(busy, _SECONDS_TO_CLEAN_UP)


def _end(children: list[_Child], seconds: float = 2) -> None:
    """Kills some children. They are asked first, since they may have containers to remove."""
    for child in children:
        child.process.terminate()
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(seconds)
        child.process.kill()
        child.process.wait()


@atexit.register
def _close_idle() -> None:
    for child in _children:
        if child.thread is None:
            child.process.kill()
            child.close()


def serve() -> None:
    """Runs in the child, and answers its parent's requests until there are no more."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a scorer prints must not pass for a reply
    signal.signal(signal.SIGINT, lambda *_: None)  # the parent decides
    signal.signal(signal.SIGTERM, _stop)
    threading.Thread(target=_follow_parent, args=(os.getppid(),), daemon=True).start()
    gc.set_threshold(200_000)
    with suppress(EOFError, KeyboardInterrupt, BrokenPipeError):
        while True:
            environment, sys.path[:], folder, work = pickle.load(requests)
            os.chdir(folder)
            if environment != os.environ:
                os.environ.clear()
                os.environ.update(environment)
            replies.write(_answer(work))
            replies.flush()
    os._exit(0)


def _answer(work: bytes) -> bytes:
    try:
        return pickle.dumps(pickle.loads(work)())
    except VtcError as error:
        return pickle.dumps(error)
    except OSError as error:
        return pickle.dumps(Incomplete(f"{error}\nThe same command goes on from here."))
    except Exception as error:  # noqa: BLE001 - the parent finds out whose fault it is
        return pickle.dumps(ChildFailed(type(error).__name__, traceback.format_exc()))


def _stop(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one would break off the cleaning up
    raise KeyboardInterrupt


def _follow_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SECONDS_TO_CLEAN_UP)
    os._exit(1)
