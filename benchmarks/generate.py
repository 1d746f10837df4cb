"""`vtc generate` beside bare Inspect, against a stub server with a fixed latency.

Times are those of whole commands, with their start-up. On evidence, vtc also runs its real search,
where bare Inspect's tool returns fixed text. The limit is Inspect's work for each sample.
"""

import asyncio
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from benchmarks.measure import Figure, Inputs, run

LATENCY = 0.25
CONNECTIONS = 128
BARE = """
import sys, inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import ToolDef

async def search(queries: list[str]) -> str:
    return "A passage. " * 300

address, task, draws, connections, logs = sys.argv[1:]
tool = ToolDef(search, description="Searches.", parameters={"queries": "What to find."})
solver = [use_tools(tool), generate()] if task == "evidence" else generate()
samples = [Sample(f"Question {n}.") for n in range(1 if task == "evidence" else 3)]
inspect_ai.eval(inspect_ai.Task(samples, solver=solver, epochs=int(draws)), "openai-api/local/stub",
                address, max_connections=int(connections), log_dir=logs, display="none",
                log_realtime=False, ctl_server=False)
"""
# The draws of an instance, and vtc's other settings. On evidence, a draw is several requests.
TASKS = {"molecule": (1000, ()), "evidence": (1000, ("instances=[home-0]",))}
ARGUMENTS = {"search": {"queries": ["old yeast"]}, "select": {"labels": ["P1"]}}


@dataclass
class Stub:
    latency: float = LATENCY
    reply: str = "c1ccccc1"
    requests: int = 0

    async def answer(self, request: web.Request) -> web.Response:
        """Calls a tool in the first two turns that offer one, and otherwise gives the reply."""
        asked = await request.json()
        self.requests += 1
        await asyncio.sleep(self.latency)
        message: dict[str, Any] = {"role": "assistant", "content": self.reply}
        turns = sum(each["role"] == "assistant" for each in asked["messages"])
        if asked.get("tools") and turns < len(ARGUMENTS):
            name = asked["tools"][0]["function"]["name"]
            function = {"name": name, "arguments": json.dumps(ARGUMENTS[name])}
            message["tool_calls"] = [{"id": f"c{turns}", "type": "function", "function": function}]
        usage = {"prompt_tokens": 5, "completion_tokens": 3, "total_tokens": 8}
        choices = [{"index": 0, "finish_reason": "stop", "message": message}]
        return web.json_response({"id": "0", "model": "stub", "choices": choices, "usage": usage})


@contextmanager
def serving(stub: Stub) -> Iterator[str]:
    application, loop = web.Application(), asyncio.new_event_loop()
    application.router.add_post("/v1/chat/completions", stub.answer)
    runner = web.AppRunner(application, access_log=None)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0, backlog=512).start())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


def figures(inputs: Inputs) -> Iterator[Figure]:
    folder, stub = inputs.folder, Stub()
    with serving(stub) as address:
        ours = ("-m", "vtc", "generate", "task=molecule", "edition=sample", "check=false")
        model = ("model=openai-api/local/stub", f"base_url={address}", f"connections={CONNECTIONS}")

        def rate(*command: object) -> float:
            stub.requests = 0
            seconds = run(*command, LOCAL_API_KEY="none").seconds
            return stub.requests / seconds

        for task, (draws, settings) in TASKS.items():
            bare = rate("-c", BARE, address, task, draws, CONNECTIONS, folder / f"bare-{task}")
            study = (f"task={task}", f"draws={draws}", *settings, f"out={folder / task}")
            found = rate(*ours, *model, *study, "score=false")
            what = f"Requests a second on {task} ({found:.0f}), to bare Inspect's"
            yield Figure("generate", what, found / bare, least=2.5)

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
