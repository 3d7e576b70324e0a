"""A world of the exam as an env: its moves, and its verdict."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from mulligan.envs.base import Info, Reward, Scene, TextEnv, short_hash
from mulligan.envs.exam import wording
from mulligan.envs.exam.baseline import Examinee
from mulligan.envs.exam.dealing import Task, dealt, type_of
from mulligan.envs.exam.rules import Rules
from mulligan.envs.ideal.learner import outcomes
from mulligan.envs.ideal.theory import Question
from mulligan.records import USUAL_LEVEL

SPARE_STEPS = 2  # So that a mistyped command does not cost a task.


class World(Rules, TextEnv):
    """A subclass defines its `Rules`."""

    in_order = True

    def __init_subclass__(cls) -> None:
        cls.ability = vars(cls).get("ability", cls.__name__.lower())
        cls.baseline = type("Examinee", (Examinee,), {"theory": staticmethod(cls.theory)})

    def __init__(self, level: int = USUAL_LEVEL, world: int = 1, reward: Reward = "sparse") -> None:
        TextEnv.__init__(self, reward)
        Rules.__init__(self, level, world)
        self.tasks = [f"task-{number:04d}" for number in range(1, self.length + 1)]

    @cached_property
    def secrets(self) -> Mapping[str, str]:  # type: ignore[override]
        said = dict.fromkeys(text for task in self._dealt.values() for text in task.secrets)
        return {f"{self.ability}/{number}": text for number, text in enumerate(said, 1)}

    def task_type(self, task: str) -> str:
        return type_of(self, self.tasks.index(task)).value

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[str, Info]:
        opening, info = super().reset(seed=seed, options=options)
        return opening, info | {"exam": self.ability}

    def start(self, task: str) -> Scene:
        self._now, self._played = (now := self._dealt[task]), list[str]()
        self.objective, self.step_limit = now.opening, len(now.questions) + SPARE_STEPS
        self.fingerprint = short_hash(ascii(now[:-1]))  # Machines may round the floor otherwise.
        self._is_stated = wording.NOTICE in now.opening
        scene = self._showing(now.opening)
        scene.secrets = [self._ids[sentence] for sentence in dict.fromkeys(now.secrets)]
        scene.floor = now.floor
        return scene

    def act(self, action: str) -> Scene:
        now, played, spelt = self._now, self._played, " ".join(action.lower().split())
        command = next((each for each in self._offered() if each.lower() == spelt), None)
        if command is None:
            return self._showing(wording.line(wording.REFUSED, self._offered(), " or "), True)
        played.append(command)
        is_over = len(played) == len(now.questions)
        so_far = f"{wording.line(wording.STEP, played)} The verdict comes last."
        scene = self._showing(self._verdict() if is_over else so_far, False)
        if is_over:
            scene.won, scene.lost = played == now.announced, played != now.announced
            scene.correct = played == now.right if self.doubt else None
        if command != now.right[len(played) - 1] and not self._is_stated:
            scene.broke, scene.mistake = self._ids[now.secrets[len(played) - 1]], command
        return scene

    def repair(self, action: str) -> str:
        """The one command that fits the action, by those of its words that any command has."""
        questions = self._now.questions if self.task else []
        known = {word for q in questions for answer in self._answers(q) for word in _words(answer)}
        said = _words(action) & known
        fitting = [each for each in self._offered() if said <= _words(each)] if said else []
        return fitting[0] if len(fitting) == 1 else action

    def walkthrough(self) -> list[str] | None:
        return list(self._now.announced) if self.task else None

    def _offered(self) -> list[str]:
        left = self._now.questions[len(self._played) :]
        return self._answers(left[0]) if left else []

    def _answers(self, question: Question) -> list[str]:
        return sorted(answer for [answer] in outcomes(self.reader, (question,))[0])

    def _showing(self, text: str, rejected: bool | None = None) -> Scene:
        state = ", ".join(self._played) or "start"
        return Scene(text, admissible=self._offered(), rejected=rejected, state=state)

    def _verdict(self) -> str:
        now, won = self._now, self._played == self._now.announced
        said = [wording.line(wording.CHOSE, self._played), self.praise if won else self.complaint]
        if self.witness and not self._is_stated:
            said.append(wording.line(f"{self.witness} {wording.RIGHT}", now.announced))
        return " ".join(filter(None, [*said, now.aside, wording.WON if won else wording.LOST]))

    @cached_property
    def _ids(self) -> dict[str, str]:
        return {sentence: id for id, sentence in self.secrets.items()}

    @cached_property
    def _dealt(self) -> dict[str, Task]:
        return dict(zip(self.tasks, dealt(self), strict=True))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
