"""Runs as a release stored them. With that release on the path, run this with its version."""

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
    records = [{k: v for k, v in e.to_dict().items() if k != "ended_by"} for e in episodes]
    kept = ["solved_by_trial", "unfinished", "ended_by_evaluator", "secrets"]
    return {
        "episodes": f"{len(records)} {pinned.digest(records)}",
        "exchanges": f"{len(said)} {pinned.digest(said)}",
        "stopped": run.stopped,
        "arms": {name: [arm[k] for k in kept] for name, arm in run.report()["arms"].items()},
        "calls": run.report()["tokens"]["calls"],
    }


def restored(folder, dump, edit=str):
    folder.mkdir()
    with contextlib.closing(sqlite3.connect(folder / "run.sqlite")) as db:
        db.executescript(edit(gzip.decompress((FOLDER / dump).read_bytes()).decode()))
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Endpoint(script) as server:
        found = {name: store(name, Path(folder), server, sys.argv[1]) for name in RUNS}
    (FOLDER / f"{sys.argv[1]}.json").write_text(json.dumps(found) + "\n")
