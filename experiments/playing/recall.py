"""An arm's memory as the loop sees it: with the library in front, and its calls journalled."""

import copy
import threading
from typing import Any

from mulligan.agents.models.faults import Stopped
from mulligan.experiments.arms import Arm
from mulligan.experiments.controls import Donors
from mulligan.experiments.planning import parts
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.playing.crew import Crew
from mulligan.experiments.playing.journal import seed_for
from mulligan.experiments.playing.meter import Meter
from mulligan.experiments.playing.worker import RUN_FAULTS, as_seen, broken, explain
from mulligan.experiments.runs import Run
from mulligan.memory.library import FROM_LIBRARY, Index
from mulligan.memory.records import Episode, Key


class ArmMemory:
    """Rebuilt on resume by being shown the stored episodes again, in the same order."""

    def __init__(
        self, plan: Plan, arm: Arm, repeat: int, run: Run, crew: Crew, meter: Meter
    ) -> None:
        self._arm, self._run, self._worker = arm, run, crew.worker
        self._library = Index(plan.libraries.get(arm.settings.library or "", []))
        self._turn = threading.Lock()
        self._models: dict[Key, Any] = {}
        self._episode: Episode | None = None
        found, settings = arm.found["memory"], arm.settings
        users = sum(other.found["memory"] is found for other in plan.arms) * settings.repeats
        offered = dict(settings) | {
            "prompts": arm.prompts,
            "seed": seed_for(settings.seed, repeat),
            "model": None if arm.model_for("memory") is None else self._ask,
            "donors": arm.reads_donors and Donors(run, settings.donor_arm, repeat, meter.note),
        }
        # A memory belongs to one arm and repeat, even if it was handed over as an object.
        own = copy.deepcopy(found) if users > 1 and parts.is_shared("memory", found) else found
        self._memory = parts.build("memory", own, offered)

    def recall(self, episode: Episode) -> list[str]:
        general = [FROM_LIBRARY + text for text in self._library.relevant(episode.objective)]
        try:
            with self._turn:
                self._episode = episode
                own = self._memory.recall(as_seen(episode)) or []
        except RUN_FAULTS:
            raise
        except Exception as error:
            broken(episode, f"The memory could not recall. {explain(error)}")
            return []
        return [*general, *([own] if isinstance(own, str) else map(str, own))]

    def remember(self, episode: Episode) -> None:
        try:
            with self._turn:
                self._episode = episode
                self._memory.remember(as_seen(episode))
                self._models.pop(episode.key, None)
        except RUN_FAULTS:
            raise
        except Exception as error:
            # Going on would give later episodes a memory that no resume could rebuild.
            raise Stopped(f"The memory of {episode.arm} failed. {explain(error)}") from None

    def _ask(self, *arguments: Any, **keywords: Any) -> str:
        """The model, billed to the episode that is being recalled for or remembered."""
        if (episode := self._episode) is None:
            raise Stopped("A memory may call the model in recall() and remember() only.")
        if episode.key not in self._models:
            journal = self._worker.journal(self._arm, episode, self._run.calls(episode.key))
            self._models[episode.key] = self._worker.offer(self._arm, journal, "memory")["model"]
        return str(self._models[episode.key](*arguments, **keywords))
