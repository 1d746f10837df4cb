"""An OpenAI-compatible server whose replies a test scripts."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler


def completion(content, finish_reason="stop", **message):
    choice = {"role": "assistant", "content": content, **message}
    return 200, {
        "id": "stub",
        "object": "chat.completion",
        "created": 0,
        "model": "stub",
        "choices": [{"index": 0, "finish_reason": finish_reason, "message": choice}],
        "usage": {"prompt_tokens": 5, "completion_tokens": 3, "total_tokens": 8},
    }


def tool_calls(*calls):
    """Each is a tool's name and its arguments, as a dictionary or as raw text."""
    functions = [
        {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}
        for name, given in calls
    ]
    listed = [{"id": f"c{n}", "type": "function", "function": f} for n, f in enumerate(functions)]
    return completion(None, "tool_calls", tool_calls=listed)


def failure(status, message="the server failed"):
    return status, {"error": {"message": message}}


class Stub:
    """`reply(number, request)` gives the status and body of each request in turn."""

    def __init__(self):
        self.requests = []
        self.address = None
        self.pages = {}  # what a GET gives, by path
        self.reply = lambda number, _: completion("C" * (number + 1))
        self._lock = threading.Lock()

    def pose_as(self, owner, name="stub", **card):
        self.pages["/v1/models"] = {"data": [{"id": name, "owned_by": owner, **card}]}

    def handler(self):
        stub = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                with stub._lock:
                    number = len(stub.requests)
                    stub.requests.append(request)
                self.answer(*stub.reply(number, request))

            def do_GET(self):
                page = stub.pages.get(self.path)
                self.answer(*((200, page) if page else failure(404)))

            def answer(self, status, body):
                data = json.dumps(body).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(data)))
                self.send_header("x-should-retry", "false")
                with suppress(ConnectionError):  # the client may have been killed
                    self.end_headers()
                    self.wfile.write(data)

            def log_message(self, *_):
                pass

        return Handler
