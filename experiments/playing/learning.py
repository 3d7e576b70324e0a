"""After a run: what it taught goes into the library, with how the entries it used have fared."""

from collections import Counter
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from mulligan.agents import audit
from mulligan.agents.models.faults import Broken, Stopped
from mulligan.experiments.arms import Arm
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.playing.worker import Worker, as_seen
from mulligan.experiments.runner import Lane
from mulligan.experiments.runs import Run
from mulligan.memory.library import FROM_LIBRARY, add_lessons, prune
from mulligan.memory.library_file import editing
from mulligan.memory.records import Key


def source_name(env: str, task: str) -> str:
    return f"{env} {task}"


class Learning:
    """Doing this again, after a resume, adds and counts nothing twice."""

    def __init__(self, plan: Plan, run: Run, worker: Worker) -> None:
        self._path, self._run, self._worker = plan.settings.library or "", run, worker
        self._arms = [arm for arm in plan.arms if arm.settings.library == self._path]
        self._learnt: dict[Key, list[str]] = {}

    def lanes(self) -> list[Lane]:
        """One for each task that the first arm with the library solved."""
        return [
            partial(self._distil, arm, last.key)
            for arm in self._arms[:1]
            for _, trials in groupby(self._run.episodes(arm=arm.name), lambda e: e.key[:4])
            if (last := list(trials)[-1]).won
        ]

    def save(self) -> str:
        fared: Counter[tuple[str, bool]] = Counter()
        for arm in self._arms:
            for episode in self._run.episodes(arm=arm.name):
                if episode.outcome != "error" and not episode.shared_from:
                    fared.update((text, episode.won) for text in episode.lessons)
        learnt = [
            (text, source_name(key.env, key.task))
            for key, texts in sorted(self._learnt.items())
            for text in texts
        ]
        with editing(Path(self._path)) as entries:
            for entry in entries:
                counts = [fared[FROM_LIBRARY + entry.text, won] for won in (True, False)]
                if any(counts):
                    entry.uses[self._run.meta("id")] = counts
            add_lessons(entries, learnt)
            prune(entries)
        return f"{self._path} now holds {len(entries)} lessons; list them with `mulligan lessons`."

    def _distil(self, arm: Arm, key: Key) -> None:
        task = self._run.episodes(env=key.env, task=key.task, arm=key.arm, repeat=key.repeat)
        trials = [as_seen(episode) for episode in task]
        journal = self._worker.journal(arm, trials[-1], self._run.calls(key))
        try:
            texts = _distiller(arm, self._worker.offer(arm, journal, "library")).distil(trials)
        except Broken as error:
            raise Stopped(f"Learning from {key.task} failed. {error}") from None
        self._learnt[key] = [text for text in texts if audit.ungrounded(text, trials) == []]


def _distiller(arm: Arm, offered: dict[str, Any]) -> Any:
    from mulligan.agents.baseline import RuleDistiller
    from mulligan.agents.reflectors.model import ModelDistiller

    return ModelDistiller(offered["model"], arm.prompts) if offered["model"] else RuleDistiller()
