"""A real Ray head and two workers on the loopback address. Each has a data folder of its own."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support import ROOT

# Ray turns 127.0.0.1 into the machine's own address, and then listens on every interface. This
# variable stops that. It also forbids workers, so `ray start` alone is made to overlook it.
ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
RAY = f"""#!{sys.executable}
from ray._private import ray_constants, services
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER = True
services.get_node_ip_address = lambda *_, **__: "127.0.0.1"
main()
"""
SMALL = ["--object-store-memory=200000000", "--node-ip-address=127.0.0.1"]
QUICK_TO_NOTICE = {"RAY_health_check_period_ms": "1000", "RAY_health_check_initial_delay_ms": "0"}


class Cluster:
    def __init__(self, folder, **environment):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self.folder, self.nodes = Path(folder), {}
        self.settings = ("executor=ray", f"executor.address={self.address}")
        self._environment = ON_LOOPBACK | QUICK_TO_NOTICE | environment
        (self.folder / "bin").mkdir()
        (self.folder / "bin/ray").write_text(RAY)
        (self.folder / "bin/ray").chmod(0o755)

    def start(self, name, **environment):
        home = self.folder / name
        home.mkdir()
        role = [f"--address={self.address}", "--num-cpus=1"]
        if name == "head":
            port = self.address.partition(":")[2]
            role = ["--head", f"--port={port}", "--num-cpus=0", f"--temp-dir={self.folder}/ray"]
        path = os.pathsep.join([str(self.folder / "bin"), os.environ["PATH"]])
        own = {
            "HOME": str(home),
            "VTC_DATA": str(home / "data"),
            "PATH": path,
            "PYTHONUNBUFFERED": "1",
        }
        with (home / "log").open("w") as log:
            self.nodes[name] = subprocess.Popen(
                ["sh", ROOT / "images/ray-node", *role, *SMALL],
                env=os.environ | self._environment | own | environment,
                cwd=home,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + 180
        while "block forever" not in (said := (home / "log").read_text()):
            assert self.nodes[name].poll() is None, said
            assert time.monotonic() < deadline, said
            time.sleep(0.1)

    def kill(self, name):
        """As if the machine had lost power. Its workers end with their raylet."""
        node = self.nodes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(node.pid, signal.SIGKILL)
        node.wait()


@contextmanager
def ray_cluster(folder, **environment):
    """`folder` must have a short path, since Ray puts sockets in it."""
    cluster = Cluster(folder, **environment)
    try:
        for name in ("head", "one", "two"):
            cluster.start(name)
        yield cluster
    finally:
        for name in reversed(list(cluster.nodes)):
            cluster.kill(name)
