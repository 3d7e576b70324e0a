"""What the proxy adds to a call, and how many outside agents play at once."""

import http.client
import json
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))

import psutil
from endpoint import Endpoint

import mulligan

SUPPORT = Path(__file__).parent.parent / "tests/support"
CALLS, AGENTS = 1000, 64
SERVER = """from endpoint import Endpoint
with Endpoint(lambda request: "Fine.", keep=False) as server:
    print(server.url, flush=True), input()"""
TEXT = "On the shelf 2, you see a bowl 1 and a spotted vase. You take it, and go to the hall. "


def cpu_a_call(folder, url, way, size):
    """In ms. The client's own thread is left out where it goes through the proxy."""
    used = []

    class Caller:
        def __init__(self, model, base_url, api_key):
            self.model, self.key = model, api_key
            self.connection = http.client.HTTPConnection(urlsplit(base_url).netloc)

        def relayed(self, text):
            body = json.dumps({"messages": [{"role": "user", "content": text}]})
            key = {"Authorization": f"Bearer {self.key}"}
            self.connection.request("POST", "/v1/chat/completions", body, key)
            assert json.load(self.connection.getresponse())["choices"]

        def act(self, view):
            ask, text = getattr(self, way), TEXT * (size // len(TEXT))
            ask(text)
            whole, own = time.process_time(), time.thread_time()
            for number in range(CALLS):
                ask(f"{text}{number}")
            own = (time.thread_time() - own) * (way == "relayed")
            used.append(1000 * (time.process_time() - whole - own) / CALLS)
            return "look"

    one = {"tasks": 1, "trials": 1, "max_steps": 1, "out": folder / f"{way}-{size}"}
    mulligan.run("oddhouse", actor=Caller, model="m", base_url=url, debug=True, quiet=True, **one)
    return used[0]


def proxy(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SERVER], cwd=SUPPORT, **pipes) as server:
        url = server.stdout.readline().strip()
        for size in (4_000, 40_000):
            plain, relayed = (cpu_a_call(folder, url, way, size) for way in ("model", "relayed"))
            print(
                f"A prompt of {size:,} bytes takes {plain:.1f} ms of CPU through `model`. The "
                f"proxy adds {relayed - plain:.1f} ms, making {relayed / plain:.1f} times as much."
            )
        server.communicate("\n")


def agents(folder):
    """No call is answered until every agent has made one."""
    all_there, memory = threading.Barrier(AGENTS, timeout=240), []

    def script(request):
        is_first = len(server.times) == 1  # It is made alone, to try the settings.
        if not is_first and not memory and all_there.wait() == 0:
            memory.append(psutil.Process().memory_info().rss)
        return "look"

    actor = {"use": "agent", "command": [sys.executable, SUPPORT / "outside_agent.py", "asks"]}
    many = {"tasks": AGENTS, "workers": AGENTS, "trials": 1, "max_steps": 5, "out": folder / "many"}
    with Endpoint(script, keep=False) as server:
        began = time.monotonic()
        run = mulligan.run(
            "oddhouse", actor=actor, model="m", base_url=server.url, quiet=True, **many
        )
    whole = sum(len(episode.steps) == 5 and not episode.broken for episode in run.episodes())
    print(
        f"{all_there.parties * (not all_there.broken)} agents were in a call at once, and {whole} "
        f"played to the end, in {time.monotonic() - began:.0f} s. "
        f"Mulligan held {memory[0] >> 20} MB."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        proxy(Path(folder))
        agents(Path(folder))
