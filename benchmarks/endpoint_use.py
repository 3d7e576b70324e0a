"""How full a run keeps a slow endpoint, what a call costs, and how quickly SIGTERM ends a run."""

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))

import psutil
from endpoint import Endpoint, text_of

import mulligan

FLAGS = "--trials 2 --max-steps 15 --admissible hidden --model m"


def start(server, folder, workers, tasks):
    flags = f"{FLAGS} --tasks {tasks} --workers {workers} --base-url {server.url} --out {folder}"
    command = [Path(sys.executable).with_name("mulligan"), "run", "household", *flags.split()]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def call_rate(folder, workers, latency, tasks):
    with Endpoint(latency=latency, keep=False) as server:
        process, threads = start(server, folder, workers, tasks), 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            threads = max(threads, process.num_threads())
            time.sleep(0.5)
    assert ended[1] == 0
    # From the first call's answer until the last task has begun, no worker need be idle.
    with sqlite3.connect(folder / "run.sqlite") as db:
        last_begun = max(row for [row] in db.execute("SELECT min(rowid) FROM calls GROUP BY task"))
    times = server.times[1:last_begun]
    rate, ideal = len(times) / (times[-1] - times[0] + latency), workers / latency
    cpu = (ended[2].ru_utime + ended[2].ru_stime) / len(server.times)
    print(f"{workers} workers at {latency} s a reply, {len(server.times):,} calls")
    print(f"  {rate / ideal:.1%} of the ideal {ideal:.0f} calls a second")
    print(f"  {threads - workers} threads beyond the workers")
    print(f"  {1000 * cpu:.1f} ms of CPU a call, with the start, the games and the report")


def sigterm(folder, workers, latency):
    with Endpoint(keep=False) as server:
        process = start(server, folder, workers, 2 * workers)
        while not server.times:
            time.sleep(0.01)
        server.latency = latency
        while len(server.times) < workers:
            time.sleep(0.1)
        process.terminate()
        sent = time.monotonic()
        process.wait()
        print(f"SIGTERM ends {workers} workers at {latency} s in {time.monotonic() - sent:.1f} s")


def prefix_share(run):
    same = total = 0
    for episode in run.episodes():
        prompts = [text_of(x.request) for x in run.exchanges(episode) if x.role == "actor"]
        for before, after in pairwise(prompts):
            same += len(os.path.commonprefix([before, after]))  # noqa: RUF071
            total += len(after)
    return same / total


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        call_rate(Path(name, "few"), workers=64, latency=0.5, tasks=256)
        share = prefix_share(mulligan.load(Path(name, "few")))
        print(f"  {share:.1%} of prompt text repeats the start of the previous request")
        call_rate(Path(name, "many"), workers=512, latency=4, tasks=1024)
        for latency in (4, 60):
            sigterm(Path(name, f"stopped-{latency}"), 512, latency)
