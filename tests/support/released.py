"""Runs as a release stored them. With that release on the path, run this with its version.

Names after the version store those of its outdated runs instead.
"""

import contextlib
import gzip
import json
import sqlite3
import sys
import tempfile
from pathlib import Path

import pinned
from endpoint import Endpoint, wander
from keepers import keeper

import mulligan

FOLDER = Path(__file__).parents[1] / "promised"
HALLS = pinned.HALLS | {"tasks": 4, "workers": 1}
STAGES = [{"tasks": 6}, {"tasks": 3, "frozen": True, "options": {"first": 50}}]
STREAM = {"envs": "oddhouse", "protocol": "stream", "stage": STAGES, "repeats": 2, "batch": 2}
TABLES = {
    "baseline": {"window": 1},  # It was the user's own arm, and no rule-based player.
    "near": {"memory": "relevant"},  # It wrote no lesson after a win.
    "diary": {"memory": "pinned:Diary", "batch": 3},
}
RUNS = {
    "stream": STREAM | {"arms": "relevant,no-memory,told"},
    "sweep": HALLS | {"arms": "reflexion,placebo", "sweep": {"window": [1, 3]}},
    "forks": HALLS | {"arms": "rewind,retry", "evaluator": "released:Impatient"},
    "half-way": HALLS | {"arm": TABLES, "arms": [*TABLES, "ace"], "budget_calls": 40},
}
# Runs that a later release would play otherwise. Files are made in their folder's parent.
OWN_FORM = "Write Reflection:, then Action:."
OUTDATED = {
    "0.1": {
        "wording": {"envs": "household", "tasks": 2, "trials": 2, "prompts": "."},
        "learnt": {"envs": "worlds:Doors", "tasks": 2, "library": "l.toml", "learn": True},
    },
    "0.5": {
        "parts": {"envs": "worlds:Doors", "trials": 2, "max_steps": 2}
        | {"actor": "released:Counter", "memory": "released:Wordy", "tasks": 1},
        "forked": {
            "envs": "oddhouse",
            "tasks": 1,
            "trials": 1,
            "max_steps": 3,
            "arm": {"tight": {"context": 256}},
        },
    },
}
_DOORS = {"envs": "worlds:Doors", "tasks": 1, "trials": 2, "max_steps": 2}
OUTDATED["0.5"] |= {
    "spellings": _DOORS
    | {"evaluator": {"patience": 1}, "actor": {"reasks": 1}, "memory": {"window": 2}}
    | {"arm": {"last-episode": {"memory": {"context": 300}}}, "budget_calls": 1},
    "library": _DOORS | {"memory": "released:Wordy", "library": "l.toml", "learn": True},
    "own-sweep": _DOORS | {"memory": "pinned:Diary", "sweep": {"temperature": [0, 1]}},
    "recent": _DOORS | {"sweep": {"memory": ["recent"], "temperature": [0]}},
}
OUTDATED["0.1"]["learnt"]["arm"] = {"diary": {"memory": "pinned:Diary"}}


class Counter:
    def __init__(self, window=20):
        self.window = window

    def act(self, view):
        return f"count to {self.window}"


class Wordy:
    def recall(self, episode):
        return ["word " * 2000]

    def remember(self, episode):
        pass


class Impatient:
    """Its verdict is one that the env can give too."""

    def evaluate(self, episode):
        return mulligan.Verdict("lost", "Too slow.") if len(episode.steps) == 2 else None


def script(request):
    return keeper(request, pinned.script if "Note:" in str(request) else wander)


def contents(run):
    """Digests of all that a run holds, and the figures that no release should move."""
    episodes = [*run.episodes(), *run.forks()]
    said = [[x.role, x.request, x.reply.text] for e in episodes for x in run.exchanges(e)]
    records = [pinned.record_of(e, ("by_evaluator", "shared_memory")) for e in episodes]
    kept = ["solved_by_trial", "unfinished", "ended_by_evaluator", "secrets"]
    report = run.report()
    for arm in report["arms"].values():
        (arm["secrets"] or {}).pop("kept_breaking", None)  # Older releases had no such list.
    return {
        "episodes": f"{len(records)} {pinned.digest(records)}",
        "exchanges": f"{len(said)} {pinned.digest(said)}",
        "stopped": run.stopped,
        "arms": {name: [arm[k] for k in kept] for name, arm in report["arms"].items()},
        "calls": report["tokens"]["calls"],
    }


def restored(folder, dump):
    folder.mkdir()
    with contextlib.closing(sqlite3.connect(folder / "run.sqlite")) as db:
        sql = gzip.decompress((FOLDER / dump).read_bytes()).decode()
        db.executescript(sql.replace("/made", str(folder.parent)))
    return folder


def _dumped(run):
    with contextlib.closing(sqlite3.connect(run.folder / "run.sqlite")) as db:
        [version] = db.execute("PRAGMA user_version").fetchone()
        sql = "\n".join([*db.iterdump(), f"PRAGMA user_version = {version};\n"])
    for path in (run.folder.parent, FOLDER.parents[1]):
        sql = sql.replace(str(path), "/made")
    return gzip.compress(sql.encode(), mtime=0)


def store(name, folder, server, release):
    address = {"base_url": server.url} if "model" in RUNS[name] else {}
    run = mulligan.run(**RUNS[name] | address, out=folder / name)
    if name == "forks":
        lost = next(episode for episode in run.episodes(arm="retry") if not episode.won)
        run.why(lost, times=2)
        run.fork(lost, step=1, action="open red", as_arm="rewind", times=2)
        run.fork(lost, step=0, lesson="Knock.", without_lesson=[], times=2)
    (FOLDER / f"{release}-{name}.sql.gz").write_bytes(_dumped(run))
    found = {"as stored": contents(run)}
    return found | {"resumed": contents(mulligan.resume(run.folder, budget_calls=None))}


def store_outdated(name, folder, server, release):
    (folder / "react.jinja").write_text(OWN_FORM)
    with contextlib.chdir(folder):
        settings = {"model": "m", "base_url": server.url, "out": folder / name}
        run = mulligan.run(**settings | OUTDATED[release][name])
        if name == "forked":
            run.fork(next(run.episodes(arm="reflexion")), step=0, as_arm="told", times=2)
    (FOLDER / f"{release}-{name}.sql.gz").write_bytes(_dumped(run))


if __name__ == "__main__":
    release, *names = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder, Endpoint(script) as server:
        for name in names:
            store_outdated(name, Path(folder), server, release)
        if not names:
            found = {name: store(name, Path(folder), server, release) for name in RUNS}
            (FOLDER / f"{release}.json").write_text(json.dumps(found) + "\n")
