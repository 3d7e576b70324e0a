"""A scripted OpenAI-compatible server on the loopback address."""

import json
import random
import re
import sys
import threading
import time
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import responses_api


@dataclass
class Response:
    """Anything but a plain answer. A status of 0 drops the connection."""

    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)
    drip: int = 0  # Spaces to send ahead of the body, 0.1 s apart.


def error(status, message, headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers or {})


def completion(text, finish="stop", usage=None, **message):
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}
    return Response(body={"choices": [choice], "usage": usage})


def tool_call(arguments, name="act", id="call_1", text=None, **message):
    arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return completion(text, "tool_calls", usage, tool_calls=[call], **message)


def text_of(request):
    return "\n".join(message["content"] or "" for message in request["messages"])


def is_reflection(request):
    return "to write a lesson" in request["messages"][0]["content"]


def wander(request):
    """Plays a listed command chosen by the request alone, so that any rerun is the same."""
    text = text_of(request)
    rng = random.Random(f"{request.get('seed')}{text}")
    if is_reflection(request):
        return f"Mistake: I wandered. Plan: search in order, mark {rng.randrange(10**9)}."
    listed = re.search(r"<commands>\n(.*?)\n</commands>", request["messages"][-1]["content"], re.S)
    known = re.findall(r"\ba (\w+ \d+)", request["messages"][:2][-1]["content"] or "")
    commands = listed[1].split("\n") if listed else [f"go to {place}" for place in known]
    command = rng.choice(commands or ["look"])
    if "tools" in request:
        return tool_call({"thought": "Let me try this.", "command": command}, id=f"c{rng.random()}")
    return f"Thought: Let me try this.\nAction: {command}"


class Endpoint:
    """`script(request)` gives the reply's text, or a Response. Use it as a context manager."""

    def __init__(self, script=wander, latency=0.0, port=0, keep=True):
        self.script, self.latency, self.keep = script, latency, keep
        self.requests, self.keys, self.times = [], [], []
        self.bodies = []  # As they arrived. In `requests`, those for Responses are in chat's form.
        self.headers = {}  # Of the latest request.
        self.pages = {}  # What a GET gives, by path.
        self.is_down = False
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
        self.is_down = True  # Connections that are kept alive outlast the listener.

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

    def do_GET(self):
        body = json.dumps(self.server.endpoint.pages.get(self.path)).encode()
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        endpoint, response = self.server.endpoint, Response(0)
        if not endpoint.is_down:
            endpoint.headers = self.headers
            endpoint.bodies += [request] * endpoint.keep
            is_responses = self.path.endswith("/responses")
            request = responses_api.as_chat(request) if is_responses else request
            response = endpoint.answer(request, self.headers["Authorization"])
            if is_responses:
                response = replace(response, body=responses_api.from_chat(response.body))
        if not response.status:
            self.close_connection = True
            return
        body = response.body if isinstance(response.body, str) else json.dumps(response.body)
        self.send_response(response.status)
        length = len(body.encode()) + response.drip
        headers = {"Content-Type": "application/json", "Content-Length": length}
        for name, value in (headers | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for _ in range(response.drip):
            self.wfile.write(b" ")
            time.sleep(0.1)
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass
