"""A scripted OpenAI-compatible server on the loopback address."""

import json
import random
import re
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    """Anything but a plain answer. A status of 0 drops the connection."""

    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)


def error(status, message, headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers or {})


def completion(text, finish="stop", usage=None, **message):
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}
    return Response(body={"choices": [choice], "usage": usage})


def text_of(request):
    return "\n".join(message["content"] for message in request["messages"])


def is_reflection(request):
    return "to write a lesson" in request["messages"][0]["content"]


def wander(request):
    """Plays a listed command chosen by the request alone, so that any rerun is the same."""
    text = text_of(request)
    rng = random.Random(f"{request.get('seed')}{text}")
    if is_reflection(request):
        return f"Mistake: I wandered. Plan: search in order, mark {rng.randrange(10**9)}."
    listed = re.search(r"<commands>\n(.*?)\n</commands>", request["messages"][-1]["content"], re.S)
    known = re.findall(
        r"\ba (\w+ \d+)", request["messages"][min(1, len(request["messages"]) - 1)]["content"]
    )
    commands = listed[1].split("\n") if listed else [f"go to {place}" for place in known]
    return f"Thought: Let me try this.\nAction: {rng.choice(commands or ['look'])}"


class Endpoint:
    """`script(request)` gives the reply's text, or a Response. Use it as a context manager."""

    def __init__(self, script=wander, latency=0.0, port=0, keep=True):
        self.script, self.latency, self.keep = script, latency, keep
        self.requests, self.keys, self.times = [], [], []
        self.headers = {}  # Of the latest request.
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request, key):
        self.times.append(time.monotonic())
        if self.keep:
            self.requests.append(request)
            self.keys.append(key)
        time.sleep(self.latency)
        said = self.script(request)
        if isinstance(said, Response):
            return said
        usage = {"prompt_tokens": len(text_of(request)) // 4, "completion_tokens": len(said) // 4}
        return completion(said, usage=usage)


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), OSError | json.JSONDecodeError):  # A killed client.
            super().handle_error(request, address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.endpoint.headers = self.headers
        response = self.server.endpoint.answer(request, self.headers["Authorization"])
        if not response.status:
            self.close_connection = True
            return
        body = response.body if isinstance(response.body, str) else json.dumps(response.body)
        self.send_response(response.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(body.encode())}
        for name, value in (headers | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass
