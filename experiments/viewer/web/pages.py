"""The parts of the viewer, as HTML. The server and the saved file hold the same ones."""

import html
import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import combinations, pairwise
from pathlib import Path
from typing import TypeVar

from mulligan.experiments.reports.report import Report
from mulligan.experiments.store.manifest import ArmRecord
from mulligan.experiments.store.reader import RunReader
from mulligan.experiments.store.selection import first_trials, in_arm_order, pick_trial
from mulligan.experiments.store.status import resume_command, status_of
from mulligan.experiments.viewer.graphs.tracks import LOSS_COLOURS, tracks_of
from mulligan.experiments.viewer.trial_history import remarks, tell
from mulligan.experiments.viewer.web.addresses import NO_VIEW, key_in, number_in
from mulligan.experiments.viewer.web.episode import Examined
from mulligan.experiments.viewer.web.memory import Owner, memories_of, memory_history
from mulligan.experiments.viewer.web.overview import Grid, overview, row_namer
from mulligan.experiments.viewer.web.picture import picture
from mulligan.experiments.viewer.web.plot import against_ideal
from mulligan.experiments.viewer.web.prompts import packed
from mulligan.experiments.viewer.web.rendering import render
from mulligan.experiments.viewer.web.search import Index
from mulligan.inputs import InputError
from mulligan.records import Episode, Key

T = TypeVar("T")


class Pages:
    """`held` are the episodes of a saved file. Without it, all are reachable as they arrive."""

    def __init__(self, run: RunReader, held: Sequence[Key] | None = None) -> None:
        self.run, self.held = run, None if held is None else set(held)
        self._opened = time.time_ns() // 1000
        self.report = _kept(run, lambda: Report([run]))
        self._grid = _kept(run, lambda: Grid(run, self.held))
        self.overview = _kept(run, lambda: overview(run, self.report(), self._grid()))
        self._name_of = _kept(run, lambda: row_namer(run))
        self.index = _kept(run, lambda: Index(run.episodes(), self._name_of()))
        self._keys = _kept(run, lambda: list(filter(self.holds, run.keys())))

    def holds(self, key: Key) -> bool:
        return self.held is None or key in self.held

    def revision(self) -> int:
        """SQLite counts anew on each connection, and a tab may outlive the server."""
        return self._opened + self.run.revision()

    def part(self, name: str, query: Mapping[str, str]) -> str:
        """The part that an `address` names."""
        room, arm, env = query.get("room", "wide"), query.get("arm", ""), query.get("env", "")
        parts: dict[str, Callable[[], str]] = {
            "overview": self.overview,
            "status": self.status,
            "memory": lambda: self.memory(Owner(arm, env or None, number_in(query, "repeat"))),
            "ability": lambda: self.ability(arm, env),
            "task": lambda: self.task(key_in(query)),
            "overlay": lambda: self.overlay(key_in(query), query.get("trials", "all"), room),
            "episode": lambda: self.episode(key_in(query)),
            "graph": lambda: self.graph(key_in(query), room),
            "calls": lambda: self.calls(key_in(query)),
        }
        if name not in parts:
            raise InputError(NO_VIEW)
        return parts[name]()

    def status(self) -> str:
        run, is_saved, name = self.run, self.held is not None, self.run.folder.resolve().name
        folder = Path(name) if is_saved else run.folder  # A file is sent on, so it names no path.
        resume = resume_command(folder, run.manifest.ending.budget)
        state = {"status": status_of(run), "reason": run.stopped, "resume": resume}
        has_forks_left = bool(run.manifest.forks_asked)
        return render("status.html", is_saved=is_saved, has_forks_left=has_forks_left, **state)

    def memory(self, owner: Owner) -> str:
        history = memory_history(self.run, owner, self.holds)
        others = memories_of(self.run, self._keys())
        return render("memory.html", owner=owner, history=history, others=others)

    def ability(self, arm: str, env: str) -> str:
        """One cell of the exam's profile."""
        report = self.report()
        for ability, score in report.exam.get(arm, {}).items():
            if score.env == env:
                shown = {name: report.exam[name][ability] for name in (arm, score.against)}
                cells = [c for c in self._grid().cells if c.key.env == env and c.key.arm in shown]
                about = {"arm": arm, "ability": ability, "score": score, "report": report}
                return render("ability.html", **about, chart=against_ideal(shown, cells))
        raise InputError(f"This run has no score of {arm} in {env}.")

    def task(self, key: Key) -> str:
        keys = [other for other in self._keys() if other.env_task == key.env_task]
        trials = self._trials(key)
        return render(
            "task.html",
            trials=[(trial, Examined(self.run, trial.episode)) for trial in tell(trials)],
            others=first_trials(in_arm_order(self.run, keys)),
            overlays=self.overlays(key),
        )

    def overlays(self, key: Key) -> dict[str, str]:
        """The choices of trials to draw, the default first. A file has no room for every pair."""
        played = [episode.trial for episode in self._trials(key) if episode.steps]
        if len(played) < 3:
            return {"all": "All trials"} if played else {}
        ends = played[0], played[-1]
        pairs = [ends, *(combinations(played, 2) if self.held is None else pairwise(played))]
        choices = {f"{a},{b}": f"Trials {a} and {b}" for a, b in pairs}
        everything = {"all": f"All {len(played)} trials"}
        has_colours = len(played) <= len(LOSS_COLOURS)
        return everything | choices if has_colours else choices | everything

    def overlay(self, key: Key, choice: str, room: str) -> str:
        played = [episode for episode in self._trials(key) if episode.steps]
        episodes = [e for e in played if choice == "all" or str(e.trial) in choice.split(",")]
        if not episodes:
            raise InputError("None of these trials has steps to draw.")
        if len(episodes) == 1:
            return self.graph(episodes[0].key, room)
        return picture(tracks_of(episodes), room)

    def episode(self, key: Key) -> str:
        episode, siblings = self._episode(key), self._trials(key)
        told = tell([episode if other.trial == key.trial else other for other in siblings])
        owner = Owner.of(manifest := self.run.manifest, key)
        stream = (k for k in self._keys() if k.trial == 1 and Owner.of(manifest, k) == owner)
        neighbours = (k for k in stream if key.position and abs(k.position - key.position) == 1)
        return render(
            "episode.html",
            trial=next(trial for trial in told if trial.episode is episode),
            examined=Examined(self.run, episode),
            row_name=self._name_of()(key),
            siblings=siblings,
            beside={k.position - key.position: k for k in neighbours},
            owner=owner,
            has_entries=bool(manifest.arms.get(key.arm, ArmRecord()).entries_of),
            holds=self.holds,
            remarks=remarks,
        )

    def graph(self, key: Key, room: str) -> str:
        return Examined(self.run, self._episode(key)).graph(room)

    def calls(self, key: Key) -> str:
        episode = self._episode(key)
        calls = list(packed(episode, self.run.exchanges(episode)))
        return html.escape(json.dumps(calls), quote=False)

    def _episode(self, key: Key) -> Episode:
        if episode := self.run.episode(key):
            return episode
        pick_trial(self._trials(key), key.trial)  # It says what there is instead.
        raise InputError(f"Trial {key.trial} of {key.task} has no such fork.")

    def _trials(self, key: Key) -> list[Episode]:
        trials = [e for e in self.run.trials(key.parent) if self.holds(e.key)]
        if not trials:
            raise InputError(f"This run has no episode of {key.task} in the arm {key.arm}.")
        return trials


def _kept(run: RunReader, make: Callable[[], T]) -> Callable[[], T]:
    """Gives a value that is made again only once the run has changed."""
    at_revision, making = lru_cache(maxsize=1)(lambda revision: make()), threading.Lock()

    def latest() -> T:
        with making:
            return at_revision(run.revision())

    return latest
