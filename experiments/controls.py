"""Memories for the control arms. Each stands in for the window, to test why lessons help."""

import random
from collections.abc import Callable

from mulligan.agents.models.faults import Broken
from mulligan.agents.prompts import Prompts
from mulligan.agents.transcript import quote
from mulligan.experiments.playing.journal import seed_for
from mulligan.experiments.runs import Run
from mulligan.memory.library import FROM_LIBRARY
from mulligan.memory.records import Episode
from mulligan.memory.window import estimate_tokens

Task = tuple[str, str]  # The env and the task's id.


class Donors:
    """The windows that another arm had, read once that arm has finished."""

    def __init__(self, run: Run, arm: str, repeat: int, note: Callable[[str], None]) -> None:
        self.note = note
        self.failed_first: dict[Task, str] = {}  # With each one's objective.
        self._windows: dict[Task, list[list[str]]] = {}
        self._broken: set[Task] = set()
        for episode in run.episodes(arm=arm, repeat=repeat):
            task = episode.env, episode.task
            if episode.trial == 1 and not episode.won:
                self.failed_first[task] = episode.objective
            if episode.outcome == "error":
                self._broken.add(task)
            else:
                own = [text for text in episode.lessons if not text.startswith(FROM_LIBRARY)]
                self._windows.setdefault(task, []).append(own)

    def window(self, task: Task, trial: int) -> list[str]:
        """The task's window at that trial, or its last one once it was solved."""
        windows = self._windows.get(task, [])
        if task in self._broken and len(windows) < trial:
            raise Broken(f"It needs the lessons of {task[1]}, whose episode broke.")
        return windows[min(trial, len(windows)) - 1] if windows else []


class _ReadsOnly:
    per_task = True

    def remember(self, episode: Episode) -> None:
        pass


class Swapped(_ReadsOnly):
    """Another task's lessons."""

    def __init__(self, donors: Donors, seed: int) -> None:
        self._donors, self._seed = donors, seed

    def recall(self, episode: Episode) -> list[str]:
        if episode.trial == 1:
            return []
        task = episode.env, episode.task
        others = [t for t, goal in self._donors.failed_first.items() if goal != episode.objective]
        if not others:
            self._donors.note(
                f"The arm {episode.arm} found no donor for some tasks of {episode.env}: no task "
                "with another objective failed trial 1. They got no lessons, as in retry."
            )
            return []
        # The lowest hash wins, so adding tasks to a run changes few choices.
        donor = min(others, key=lambda t: (t[0] != episode.env, seed_for(self._seed, task, t)))
        return self._donors.window(donor, episode.trial)


class Placebo(_ReadsOnly):
    """General advice, in as many pieces as the real lessons and each about as long."""

    def __init__(self, donors: Donors, prompts: Prompts, seed: int) -> None:
        self._donors, self._seed = donors, seed
        self._advice = [line for line in prompts.render("placebo").splitlines() if line.strip()]

    def recall(self, episode: Episode) -> list[str]:
        if episode.trial == 1:
            return []
        real = self._donors.window((episode.env, episode.task), episode.trial)
        return [self._as_long_as(lesson) for lesson in real]

    def _as_long_as(self, lesson: str) -> str:
        rng, text = random.Random(seed_for(self._seed, lesson)), ""
        while True:
            for sentence in rng.sample(self._advice, len(self._advice)):
                if text and len(text) + len(sentence) / 2 > len(lesson):
                    return text.strip()
                text += sentence + " "


class LastEpisode:
    """The previous transcript, with no reflection. It is cut only to fit a stated context."""

    per_task = True

    def __init__(self, context: int | None) -> None:
        self._room = context and context // 4
        self._last: dict[Task, str] = {}

    def remember(self, episode: Episode) -> None:
        self._last.pop((episode.env, episode.task), None)
        steps = len(episode.steps)
        while not episode.won:
            text = self._transcript(episode, steps)
            if not self._room or steps <= 1 or estimate_tokens(text) <= self._room:
                self._last[episode.env, episode.task] = text
                return
            steps //= 2

    def recall(self, episode: Episode) -> list[str]:
        text = self._last.get((episode.env, episode.task))
        return [text] if text else []

    def _transcript(self, episode: Episode, last: int) -> str:
        quoted = quote(episode, last)
        lines = ["Your last attempt failed. Its transcript:"]
        if quoted["left_out"]:
            lines.append(f"(The first {quoted['left_out']} steps are left out.)")
        for step in quoted["steps"]:
            lines += [f"Thought: {step.thought}"] if step.thought else []
            lines += [f"> {step.action}", step.observation]
        return "\n".join(lines)
