"""The best that any memory could do from the same text, or that with one planted defect."""

import random
from collections.abc import Callable
from typing import Any, Literal

from mulligan.records import Episode
from mulligan.seeds import seed_for

Ability = Literal[
    "capacity", "generalise", "compose", "procedure", "blame", "noise", "change", "advice"
]


class Ideal:
    """It recalls its best answers, which the env's rule-based player then gives."""

    reads_lessons, recalls_from = False, "theory"

    def __init__(
        self,
        new_learner: Callable[[Episode, str | None], Any],
        seed: int,
        lacks: Ability | None = None,
    ) -> None:
        self._new_learner, self._seed, self._lacks = new_learner, seed, lacks
        self._learners: dict[tuple[str, str], Any] = {}

    def recall(self, episode: Episode) -> list[str]:
        # Arms break ties alike, so that they differ only where a defect bites.
        rng = random.Random(seed_for(self._seed, episode.env, episode.task, episode.trial))
        return list(self._learner(episode).advise(episode.opening, rng))

    def remember(self, episode: Episode) -> None:
        seen = [episode.opening, *(step.observation for step in episode.steps)]
        self._learner(episode).learn("\n".join(seen))

    def _learner(self, episode: Episode) -> Any:
        if (rules := (episode.env, episode.instructions)) not in self._learners:
            self._learners[rules] = self._new_learner(episode, self._lacks)
        return self._learners[rules]
