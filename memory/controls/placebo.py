"""A control: general advice, in as many pieces as the real lessons and each about as long."""

import random
from collections.abc import Callable

from mulligan.agents.prompts import Prompts
from mulligan.records import Episode
from mulligan.seeds import seed_for


class Placebo:
    per_task = starts_empty = True
    donor_task, reads_lessons = "own", False

    def __init__(self, donor: Callable[[Episode], list[str]], prompts: Prompts, seed: int) -> None:
        self._donor, self._seed = donor, seed
        self._advice = [line for line in prompts.render("placebo").splitlines() if line.strip()]

    def recall(self, episode: Episode) -> list[str]:
        return [self._as_long_as(lesson) for lesson in self._donor(episode)]

    def remember(self, episode: Episode) -> None:
        pass

    def _as_long_as(self, lesson: str) -> str:
        rng, text = random.Random(seed_for(self._seed, lesson)), ""
        while True:
            for sentence in rng.sample(self._advice, len(self._advice)):
                if text and len(text) + len(sentence) / 2 > len(lesson):
                    return text.strip()
                text += sentence + " "
