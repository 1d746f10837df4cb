"""Runs an image's fix-run.sh on one patch, in a fresh container without a network."""

import base64
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from docker.utils.socket import frames_iter

from vtc.errors import Incomplete, Unavailable
from vtc.tasks.repair import engine

_GRACE_SECONDS = 60

# The container ends when its standard input does, and then removes itself. That input is our
# connection, so no container outlives this process, even after `kill -9`. The patch comes through
# it too, which takes a fraction of the time of Docker's archive call.
_SUPERVISOR = r"""
test -f /workspace/fix-run.sh && command -v timeout >/dev/null || exit
head -c "$2" >/workspace/fix.patch && test "$(wc -c </workspace/fix.patch)" -eq "$2" || exit
echo started
{
  timeout --signal=KILL "$1" bash -lc 'cd /workspace && bash fix-run.sh' >/tmp/vtc.log 2>&1
  status=$?
  cd /sys/fs/cgroup
  hits=$(cat {.,pids}/pids.events memory.events memory/memory.oom_control 2>/dev/null |
    grep -cE '^(oom_kill|max) [1-9]')
  echo "$status $hits $(tail -c 1500 /tmp/vtc.log | base64 -w 0)"
} </dev/null &
read -r <&0 &
wait -n
echo ended
"""


class Limits(NamedTuple):
    """Limits one validation. The fields are named as the task's options are."""

    seconds: int
    memory_gb: float
    processes: int


class Result(NamedTuple):
    passed: bool
    hit_a_limit: bool
    log: str = ""  # its end


class Runner:
    """Validates patches in containers of one image, and may be used from several threads."""

    def __init__(self, image: str, limits: Limits) -> None:
        self._image = image
        self._limits = limits
        self._running: set[str] = set()
        self._stopped = False

    def run(self, patch: bytes) -> Result:
        """Tests one patch. It raises if the engine fails, since that is not the patch's fault."""
        late = threading.Event()
        with (
            engine.doing("run a container") as api,
            self._container(api, len(patch), late) as container,
        ):
            streams = {"stdin": 1, "stdout": 1, "stream": 1}
            with closing(api.attach_socket(container, streams)) as connection:
                api.start(container)
                # Over a Unix socket the SDK hands out a read-only wrapper.
                getattr(connection, "_sock", connection).sendall(patch)
                frames = frames_iter(connection, tty=False)
                lines = b"".join(data for _, data in frames).split(b"\n")
            if lines[0] != b"started":
                raise self._did_not_start(api)
        if b"ended" not in lines and not late.is_set():
            raise Incomplete("A container was stopped from outside. Run the same command again.")
        match lines[1].split(b" "):
            case [status, hits, log] if status.isdigit():
                text = base64.b64decode(log).decode(errors="replace")
                return Result(status == b"0", status == b"137" or hits != b"0", text)
        return Result(passed=False, hit_a_limit=True)  # the patched code killed what watches it

    def stop(self) -> None:
        """Ends every run, now and later."""
        self._stopped = True
        for container in list(self._running):
            engine.remove(engine.client(), container)

    @contextmanager
    def _container(self, api: Any, size: int, late: threading.Event) -> Iterator[str]:
        memory = int(self._limits.memory_gb * 2**30)
        host = api.create_host_config(
            network_mode="none",
            mem_limit=memory,
            memswap_limit=memory,
            pids_limit=self._limits.processes,
            security_opt=["no-new-privileges"],
            auto_remove=True,
            log_config={"type": "none"},
        )
        command = ["bash", "-c", _SUPERVISOR, "supervisor", str(self._limits.seconds), str(size)]
        options = {"entrypoint": command, "stdin_open": True, "host_config": host}
        with engine.created(api, self._image, **options) as container:
            # The patched code is root in there, and can stop the `timeout` that watches it.
            def end() -> None:
                late.set()
                engine.remove(api, container)

            timer = threading.Timer(self._limits.seconds + _GRACE_SECONDS, end)
            timer.daemon = True
            timer.start()
            self._running.add(container)
            try:
                if self._stopped:
                    raise Incomplete("Validation was stopped. Run the same command again.")
                yield container
            finally:
                timer.cancel()
                self._running.discard(container)

    def _did_not_start(self, api: Any) -> Exception:
        wanted, present = api.inspect_image(self._image)["Architecture"], api.version()["Arch"]
        if wanted != present:
            return Unavailable(
                f"Its image is for {wanted}, and this engine is {present} and did not emulate it. "
                "Turn on emulation, or use another machine."
            )
        return Incomplete(
            f"A container of {self._image} did not start. The image needs bash, timeout, "
            "/workspace/fix-run.sh and the right to write beside it."
        )
