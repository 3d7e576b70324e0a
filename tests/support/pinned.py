"""Runs whose episodes and requests no later release may change. Run this to add new ones."""

import hashlib
import json
import random
import tempfile
from pathlib import Path

from endpoint import Endpoint, text_of, wander
from worlds import Doors

import mulligan
from mulligan.envs import Seeds
from mulligan.envs.household import Household

FILE = Path(__file__).parents[1] / "promised/pinned.json"
LIBRARY = '[[lesson]]\ntext = "To leave a hall, knock."\n[[lesson]]\ntext = "Put things down."\n'


class Halls(Doors):
    tasks = Seeds(["hall"], count=12)
    fingerprint = "pinned"


class Houses(Household):
    def teach(self, game, task):
        return "Do the chore."


class Diary:
    """Reads across tasks, and tells the actor the exact order in which it was called."""

    def __init__(self, model, seed):
        self.model, self.rng, self.calls = model, random.Random(seed), []

    def recall(self, episode):
        self.calls.append(f"recall {episode.task} {episode.trial}")
        if not any(call.startswith("remember") for call in self.calls):
            return []
        return [f"{digest(self.calls)} {self.rng.random()}", *self.calls[-3:]]

    def remember(self, episode):
        note = self.model(f"Note: {episode.lesson}") if episode.lesson else ""
        self.calls.append(f"remember {episode.task} {episode.trial} {episode.outcome} {note}")


class Notes:
    """Keeps tasks apart, and asks the model both as it recalls and as it remembers."""

    per_task = True

    def __init__(self, model):
        self.model, self.notes = model, {}

    def recall(self, episode):
        notes = self.notes.get(episode.task, [])
        return [self.model(f"Note: {notes}")] if notes else []

    def remember(self, episode):
        self.notes.setdefault(episode.task, []).append(self.model(f"Note: {episode.outcome!r}"))


def script(request):
    text = text_of(request)
    return f"noted {digest([text, request['seed']])}" if text[:5] == "Note:" else wander(request)


BUILT_IN = ["reflexion", "retry", "last-episode", "placebo", "facts"]
MEMORIES = {
    "diary": {"memory": "pinned:Diary", "batch": 5},
    "jotter": {"memory": "pinned:Notes"},
    "twin": {"memory": "pinned:Diary", "batch": 5, "reflect_on_wins": True},
    "stream": {"memory": "pinned:Diary", "batch": 1, "trials": 1},
}
ACTORS = {
    "act": {"actor": "act", "admissible": "hidden"},
    "cot": {"actor": "cot", "critique": True, "check_lessons": True},
    "plan": {"actor": "plan", "critique": True, "nudge": True, "patience": 2},
    "json": {"admissible": "enforced", "reflector_model": "big", "window": 1},
    "judged": {"evaluator": "repeat,model", "max_steps": 6, "critic_model": "small"},
}
# Wording may be improved, so these runs bring their own rules, and the first release's templates.
WORDING = {"prompts": FILE.with_name("prompts-0.1")}
HALLS = {
    "envs": "pinned:Halls",
    "evaluator": "progress",
    "model": "m",
    "trials": 3,
    "max_steps": 4,
} | WORDING
HOUSES = {
    "envs": "pinned:Houses",
    "evaluator": "progress",
    "tasks": 6,
    "trials": 3,
    "max_steps": 12,
} | WORDING
RUNS = {
    "baseline": HOUSES | {"arms": BUILT_IN},
    "baseline, repeats": HOUSES | {"arms": "retry,reflexion", "seed": 7, "repeats": 2},
    "arms": HALLS | {"arms": BUILT_IN},
    "arms, backwards": HALLS | {"arms": BUILT_IN[::-1], "seed": 1, "repeats": 2, "tasks": 5},
    "memories": HALLS | {"arm": MEMORIES, "seed": 2},
    "memories alone": HALLS | {"arm": MEMORIES, "arms": "twin,diary", "seed": 3, "repeats": 2},
    "actors": HOUSES | {"model": "m", "arm": ACTORS, "tasks": 1, "trials": 2, "max_steps": 3},
    "library": HALLS | {"library": True, "arms": "reflexion,no-library,placebo", "tasks": 5},
    "paper": HOUSES
    | {"model": "m", "preset": "paper", "evaluator": "paper", "tasks": 2, "max_steps": 5},
}
# What tests/promised/half-way.sql.gz was stopped in the middle of.
HALF_WAY = HALLS | {"arm": MEMORIES, "arms": [*BUILT_IN, "swapped", "diary", "notes"], "tasks": 8}


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def record_of(episode, newer=("shared_memory",)):
    return {name: value for name, value in episode.to_dict().items() if name not in newer}


def digests(run, requests):
    # Arms share equal requests, and a stop string is sent only where a model runs on.
    asked = sorted({digest({k: v for k, v in r.items() if k != "stop"}) for r in requests})
    arms = {arm: [*map(record_of, run.episodes(arm=arm))] for arm in run.arms}
    arms = json.loads(json.dumps(arms).replace('"jotter"', '"notes"'))  # Its name when pinned.
    return {
        "episodes": {arm: f"{len(records)} {digest(records)}" for arm, records in arms.items()},
        "requests": f"{len(asked)} {digest(asked)}",
    }


def play(settings, folder, **more):
    if settings.get("library"):
        (folder / "library.toml").write_text(LIBRARY)
        more["library"] = folder / "library.toml"
    with Endpoint(script) as server:
        run = mulligan.run(**settings | more, base_url=server.url, out=folder / "run")
    assert run.stopped is None
    return digests(run, server.requests)


if __name__ == "__main__":
    known = json.loads(FILE.read_text()) if FILE.exists() else {}
    for name in (name for name in RUNS if name not in known):
        with tempfile.TemporaryDirectory() as folder:
            known[name] = play(RUNS[name], Path(folder))
    FILE.write_text(json.dumps(known, indent=2) + "\n")
