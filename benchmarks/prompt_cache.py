"""The input bill of 50-step episodes, as a multiple of the bill under perfect prefix caching."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))

from caching import CachingServer
from endpoint import Endpoint, wander

import mulligan

SETTINGS = {"tasks": 8, "trials": 1, "max_steps": 50, "workers": 1, "model": "m"}


def ratio(new_rule, **more):
    server = CachingServer(wander, new_rule)
    with Endpoint(server) as endpoint, tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "run")
        run = mulligan.run("household", **SETTINGS | more, base_url=endpoint.url, out=out)
        steps = [len(episode.steps) for episode in run.episodes()]
    return f"{server.bill / server.perfect:.3f} ({sum(steps) / len(steps):.0f} steps an episode)"


if __name__ == "__main__":
    for more in ({}, {"actor": "plan"}, {"admissible": "hidden"}):
        ratios = [f"{rule} rule {ratio(rule == 'new', **more)}" for rule in ("old", "new")]
        print(more or "defaults", *ratios, sep="; ")
