"""`vtc generate` beside bare Inspect, against a stub server with a fixed latency.

A rate is the server's own count, from its first request to its last reply.
"""

import json
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.measure import Figure, Inputs, run

LATENCY = 0.25
CONNECTIONS = 16
DRAWS = 160  # for each of the sample's three instances
BARE = """
import sys, inspect_ai
from inspect_ai.dataset import Sample
task = inspect_ai.Task([Sample(f"Design molecule {n}.") for n in range(3)], epochs=int(sys.argv[2]))
inspect_ai.eval(task, "openai-api/local/stub", sys.argv[1], max_connections=int(sys.argv[3]),
                log_dir=sys.argv[4], display="none", log_realtime=False, ctl_server=False)
"""


class Stub(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.latency = LATENCY
        self.reply = "c1ccccc1"
        self.times: list[float] = []

    def rate(self) -> float:
        times, self.times = self.times, []
        return len(times) / (max(times) - min(times) + self.latency)


class Handler(BaseHTTPRequestHandler):
    server: Stub

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.times.append(time.perf_counter())
        time.sleep(self.server.latency)
        message = {"role": "assistant", "content": self.server.reply}
        usage = {"prompt_tokens": 5, "completion_tokens": 3, "total_tokens": 8}
        choices = [{"index": 0, "finish_reason": "stop", "message": message}]
        body = json.dumps({"id": "0", "model": "stub", "choices": choices, "usage": usage}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def figures(inputs: Inputs) -> Iterator[Figure]:
    folder = inputs.folder
    with Stub() as stub:
        threading.Thread(target=stub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{stub.server_port}/v1"
        ours = ("-m", "vtc", "generate", "task=molecule", "edition=sample", "check=false")
        model = ("model=openai-api/local/stub", f"base_url={address}", f"connections={CONNECTIONS}")
        run("-c", BARE, address, DRAWS, CONNECTIONS, folder / "bare", LOCAL_API_KEY="none")
        bare = stub.rate()
        run(*ours, *model, f"draws={DRAWS}", f"out={folder / 'rate'}", "score=false")
        rate = stub.rate()
        what = f"Requests a second ({rate:.0f}), to bare Inspect's"
        yield Figure("generate", what, rate / bare, least=0.9)

        stub.latency, stub.reply = 0, "Some words. " * 5000
        peaks = []
        for count in (4, 24):
            grid = (f"temperature={[n / 10 for n in range(count)]}", "draws=10")
            peaks.append(
                run(
                    *ours, *model, *grid, f"out={folder / str(count)}", VTC_DATA=str(folder)
                ).peak_bytes
            )
        what = f"Peak memory with 24 configurations ({peaks[1] / 1e6:.0f} MB), to that with 4"
        yield Figure("generate", what, peaks[1] / peaks[0], most=1.15)
        stub.shutdown()
