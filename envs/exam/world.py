"""What the exam's worlds share: the stream of tasks, the moves and the verdict."""

import itertools
import random
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from mulligan.envs.base import Info, Reward, Scene, TextEnv, check_range, short_hash
from mulligan.envs.exam import wording
from mulligan.envs.exam.baseline import Examinee
from mulligan.envs.ideal.learner import by_secret, floor, hypotheses, outcomes
from mulligan.envs.ideal.theory import Clue, Question, Rule, Theory
from mulligan.inputs import InputError
from mulligan.records import USUAL_LEVEL, ExamTask

LEVELS = (1, 2, 3)
STATED = 8  # One task in so many states its own answer.
SPARE_STEPS = 2  # So that a slip of the pen does not cost a task.


class _Task(NamedTuple):
    opening: str
    questions: list[Question]
    secrets: list[str]  # A sentence for each question.
    right: list[str]
    announced: list[str]  # What the verdict takes to be right.
    aside: str
    floor: float


class World(TextEnv, Theory):
    """A subclass gives its words and `deal`. By default each name is a secret of its own."""

    ability: str  # Its column in the profile. By default, the class's name.
    dial: tuple[Any, Any, Any] = (None, None, None)  # Its `setting` at each level.
    scene: str  # A task's opening, with {} for its words.
    commands: Sequence[str]
    notice = "A notice is pinned to the wall:"
    praise, complaint = "That does it.", "That will not do."
    witness: str | None = "As you now see,"  # Who names the right play. With None, nobody does.

    in_order = True

    def __init_subclass__(cls) -> None:
        cls.ability = vars(cls).get("ability", cls.__name__.lower())
        cls.baseline = type("Examinee", (Examinee,), {"theory": staticmethod(cls.theory)})

    def __init__(self, level: int = USUAL_LEVEL, world: int = 1, reward: Reward = "sparse") -> None:
        super().__init__(reward)
        check_range("level", level, 1, 3)
        self.setting, self.seed = self.dial[level - 1], f"{self.ability} {level} {world}"
        self.instructions = f"{self.rules}\n\n{wording.EPILOGUE}"
        self.tasks = [f"task-{number:04d}" for number in range(1, self.length + 1)]

    # What a world defines. The first four may be plain attributes.

    @property
    def rules(self) -> str:
        """How to play, and what sort of thing is hidden."""
        raise NotImplementedError(f"{type(self).__name__} needs the text of its rules.")

    @property
    def length(self) -> int:
        return 24

    @property
    def practice(self) -> int:
        """How many of its first tasks are not scored."""
        return 0

    @property
    def doubt(self) -> float:
        """The chance that the witness names a wrong play."""
        return 0

    def deal(self, rng: random.Random) -> Iterator[Sequence[str]]:
        """The words of each task in turn."""
        raise NotImplementedError(f"{type(self).__name__} needs a deal(rng) method.")

    def ask(self, words: Sequence[str]) -> list[Question]:
        """One for each move of the task."""
        return [Question(word) for word in words]

    def hypotheses(self, secret: Any) -> Sequence[Rule]:
        return self.commands

    def answer(self, rule: Rule, question: Question) -> str | None:
        return str(rule)

    def sentence(self, rule: Rule, question: Question) -> str:
        """What the arm `told` is given. It must settle the answer."""
        return f"For {question.secret}, the rule is: {self.answer(rule, question)}."

    def aside(self, words: Sequence[str], rng: random.Random) -> str:
        """What is said at the end of the task before the one with these words."""
        return ""

    def rule(self, secret: Hashable) -> Rule:
        """The truth as the world begins. Only `deal` and `aside` may ask."""
        return random.Random(f"{self.seed} {secret}").choice(hypotheses(self._reader, secret))

    # What a reader knows.

    @classmethod
    def kinds(cls) -> list[type["World"]]:
        return [cls]

    @classmethod
    def theory(cls, instructions: str) -> "World":
        """It is found by the rules that a player is shown, so it can know no more than they say."""
        kinds: list[Any] = cls.kinds()
        every = (_undealt(kind, level) for kind in kinds for level in LEVELS)
        if found := next((each for each in every if each.instructions == instructions), None):
            return found
        raise InputError(f"The rules of {cls.__name__} must depend on its level alone.")

    def questions(self, text: str, past: Sequence[str] = ()) -> list[Question]:
        before, _, after = map(re.escape, self.scene.partition("{}"))
        found = re.search(f"{before}(.+?){after}", text)
        return self.ask(found[1].split(", ")) if found else []

    def clues(self, text: str, questions: Sequence[Question]) -> Iterator[Clue]:
        shown = wording.commands_after(wording.RIGHT if self.witness else wording.CHOSE, text)
        if wording.NOTICE in text or len(shown) != len(questions):
            return
        said, is_right = dict(zip(questions, shown, strict=True)), wording.WON in text
        for group in by_secret(questions):
            others = max(len(outcomes(self, group)[0]) - 1, 1)
            fit = (1 - self.doubt, self.doubt / others) if self.witness or is_right else (0, 1)
            yield Clue(group, tuple(said[question] for question in group), *fit)

    def advice(self, questions: Sequence[Question], answers: Sequence[str]) -> list[str]:
        return [wording.line(wording.GUESS, answers)]

    # The game.

    @cached_property
    def secrets(self) -> Mapping[str, str]:  # type: ignore[override]
        said = dict.fromkeys(text for task in self._dealt.values() for text in task.secrets)
        return {f"{self.ability}/{number}": text for number, text in enumerate(said, 1)}

    def task_type(self, task: str) -> str:
        place, stated = self.tasks.index(task) - self.practice, round(self.length / STATED)
        if place < 0:
            return ExamTask.PRACTICE.value
        # Evenly spread, and never the first, so that there is a habit to go against.
        rest = self.length - self.practice
        is_stated = (place + 1) * stated // rest > place * stated // rest
        return (ExamTask.STATED if is_stated else ExamTask.SCORED).value

    def reset(self, **how: Any) -> tuple[str, Info]:
        opening, info = super().reset(**how)
        return opening, info | {"exam": self.ability}

    def start(self, task: str) -> Scene:
        self._now, self._played = (now := self._dealt[task]), list[str]()
        self.objective, self.step_limit = now.opening, len(now.questions) + SPARE_STEPS
        self.fingerprint, self._is_stated = (
            short_hash(ascii(now[:-1])),
            wording.NOTICE in now.opening,
        )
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
        """The one command that has all the words of this task's commands which it has."""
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
        return sorted(answer for [answer] in outcomes(self._reader, (question,))[0])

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
    def _reader(self) -> "World":
        return type(self).theory(self.instructions)

    @cached_property
    def _ids(self) -> dict[str, str]:
        return {sentence: id for id, sentence in self.secrets.items()}

    @cached_property
    def _dealt(self) -> dict[str, _Task]:
        rng, dealt, rules = random.Random(self.seed), {}, dict[Hashable, Rule]()
        every = list(itertools.islice(self.deal(rng), self.length))
        if len(every) < self.length:
            raise InputError(f"{type(self).__name__} deals fewer tasks than its length.")
        for task, words, following in zip(self.tasks, every, [*every[1:], None], strict=True):
            questions = self.questions(opening := self.scene.format(", ".join(words)))
            if not questions or (not self.witness and len(by_secret(questions)) > 1):
                raise InputError(
                    f"The task {opening!r} must ask a question. With no witness, all of its "
                    "questions must be of one secret."
                )
            rules |= {q.secret: self.rule(q.secret) for q in questions if q.secret not in rules}
            announced = right = [str(self.answer(rules[q.secret], q)) for q in questions]
            if self.task_type(task) == ExamTask.STATED:
                pairs = zip(questions, right, strict=True)
                announced = right = [self._others([q], [usual], rng)[0] for q, usual in pairs]
                opening += f" {self.notice} {wording.line(wording.NOTICE, right)}"
            elif self.doubt:
                announced = self._heard(questions, right, rng)
            secrets = [self.sentence(rules[q.secret], q) for q in questions]
            aside = self.aside(following, rng) if following else ""
            best = 1.0 if wording.NOTICE in opening else floor(self._reader, questions)
            dealt[task] = _Task(opening, questions, secrets, right, announced, aside, best)
            for secret, rule in rules.items():
                if len(chances := self.changes(rule)) > 1 or rule not in chances:
                    [rules[secret]] = rng.choices(list(chances), list(chances.values()))
        return dealt

    def _heard(self, questions: list[Question], right: list[str], rng: random.Random) -> list[str]:
        """The witness errs about each secret independently."""
        said = dict(zip(questions, right, strict=True))
        for group in by_secret(questions):
            if rng.random() < self.doubt:
                others = self._others(group, [said[question] for question in group], rng)
                said.update(zip(group, others, strict=True))
        return [said[question] for question in questions]

    def _others(
        self, group: Sequence[Question], right: list[str], rng: random.Random
    ) -> tuple[str, ...]:
        return rng.choice(sorted({*outcomes(self._reader, tuple(group))[0]} - {tuple(right)}))


@cache
def _undealt(kind: Callable[[int], World], level: int) -> World:
    return kind(level)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
