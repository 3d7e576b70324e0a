"""Agent Workflow Memory (Wang et al., 2024): a routine for each kind of task, from its wins."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import StringConstraints

from mulligan.agents.prompts import Prompts
from mulligan.agents.protocols import Ask
from mulligan.memory.entries import Entries, Entry
from mulligan.records import Episode

WINS_READ = 3  # The latest of a kind. The routine so far stands for those before them.


@dataclass
class Routine:
    routine: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class WorkflowMemory:
    reads_lessons = ranks = False

    def __init__(self, entries: Entries, model: Ask, prompts: Prompts) -> None:
        self._entries, self._model, self._prompts = entries, model, prompts
        self._wins: dict[str, list[str]] = {}

    def recall(self, episode: Episode) -> list[Entry]:
        routines = sorted(self._entries.latest(), key=lambda entry: entry.key != _kind(episode))
        return self._entries.fitting(routines)

    def remember(self, episode: Episode) -> None:
        if episode.failed:
            return
        kind = _kind(episode)
        others = self._wins.get(kind, [])[: WINS_READ - 1]
        self._wins[kind] = [self._prompts.example(episode, self._entries.tokens), *others]
        old = next((entry for entry in self._entries if entry.key == kind), None)
        shown: dict[str, Any] = {"others": others, "routine": old.text if old else ""}
        text = self._prompts.ask(self._model, "awm", episode, Routine, **shown).routine
        if old:
            self._entries.update(old, text, wins=old.counters["wins"] + 1)
        else:
            self._entries.add(text, key=kind, wins=1)


def _kind(episode: Episode) -> str:
    return f"{episode.env} {episode.task_type or ''}".strip()
