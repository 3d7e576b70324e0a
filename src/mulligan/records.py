"""What happened in an episode. The fields are those of the export format."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import Any, NamedTuple


class Key(NamedTuple):
    """The name of one episode in a run."""

    env: str
    task: str
    arm: str
    repeat: int
    trial: int
    position: int = 0  # From 1 in a stream.
    fork: str = ""

    @property
    def env_task(self) -> "Task":
        return self.env, self.task

    @property
    def series(self) -> "Key":
        """The same for all the trials of a task in one arm, repeat and position."""
        return self._replace(trial=1)

    @property
    def parent(self) -> "Key":
        """Of a fork. Any other episode's is its own."""
        return self._replace(fork="")

    def stated(self) -> dict[str, Any]:
        """Its fields, less a position or a fork that it does not have."""
        return {k: v for k, v in self._asdict().items() if v or k not in self._field_defaults}

    def __str__(self) -> str:
        place = f", repeat {self.repeat}, position {self.position}" if self.position else ""
        fork = f" ({self.fork})" if self.fork else ""
        return f"{self.env} {self.task}, {self.arm}{place}, trial {self.trial}{fork}"


BASELINE = "rule-based baseline"  # `Episode.model` when the rules played.
USUAL_STEPS = 50  # The step limit, where neither the run nor the env has another.
USUAL_LEVEL = 2  # Of the exam.
MOST_EPISODES = 1_000_000  # First trials in one run, over its arms and repeats.
MOST_POSITIONS = 1_000_000  # In one stream.
Task = tuple[str, str]  # An env, and the id of one of its tasks.


class Outcome(StrEnum):
    """How an episode can end. Records hold the plain word, which any library can serialise."""

    WON = "won"
    LOST = "lost"
    LOOP = "loop"
    STALL = "stall"
    OUT_OF_STEPS = "out_of_steps"
    ERROR = "error"  # Something broke. It is never a loss, and is played again on resume.


class ExamTask(StrEnum):
    """The types of the exam's tasks."""

    PRACTICE = "practice"  # It teaches, and does not count.
    SCORED = "scored"
    STATED = "stated"  # It states its own answer, against the habit, and so measures harm.


@dataclass(frozen=True, slots=True)
class Verdict:
    """How an episode ended, in a sentence, with the steps (from 1) that show it."""

    outcome: str  # An `Outcome`.
    reason: str = ""
    steps: tuple[int, ...] = ()
    opinion: bool = False  # A model said so, not a rule or the env.
    stops: bool = True  # Else the episode goes on, and this stands only if its steps run out now.


@dataclass(frozen=True, slots=True)
class Lesson:
    """Text for the next episode, and who wrote it: `model`, `rules`, `person` or a class."""

    text: str
    author: str
    blamed: int | None = None  # The step at fault, from 1, for an arm that goes back to it.

    def __post_init__(self) -> None:
        if self.blamed is not None:  # Anything but a whole number fails now, and is never stored.
            object.__setattr__(self, "blamed", operator.index(self.blamed))


@dataclass(slots=True)
class Step:
    action: str  # Empty when the actor gave none and the step was spent.
    observation: str
    thought: str = ""
    reward: float = 0
    sent: str | None = None  # The repaired command, where it differs from `action`.
    state: str | None = None
    score: float | None = None
    rejected: bool | None = None
    reasks: int = 0  # Replies without a usable action before this one.
    forgotten: int = 0  # Old steps left out of the prompt because the context was full.
    note: str | None = None  # What the evaluator told the actor after this step.
    broke: str | None = None  # The id of a secret. Like `mistake`, never shown to agents.
    mistake: str | None = None  # How it was broken, where the env says.

    @property
    def how_broken(self) -> str:
        return self.mistake or self.sent or self.action

    def to_dict(self) -> dict[str, Any]:
        return _to_dict(self, always=("thought", "action", "observation", "reward"))


@dataclass(slots=True, kw_only=True)
class Episode:
    env: str = "imported"
    task: str = ""
    arm: str = "imported"
    repeat: int = 1
    trial: int = 1
    model: str | None = None  # The model that acted, or "rule-based baseline".
    task_type: str | None = None
    objective: str = ""
    instructions: str = ""
    intro: str = ""  # The first observation.
    start_state: str | None = None
    fingerprint: str | None = None
    max_steps: int | None = None
    max_score: float | None = None
    multiline: bool = False  # Its actions span lines, as code does.
    lessons: list[str] = field(default_factory=list)  # Given to the actor.
    steps: list[Step] = field(default_factory=list)
    won: bool = False
    correct: bool | None = None  # The truth, where `won` is only what the agent may know.
    outcome: str | None = None  # An `Outcome`, or None while the episode is being played.
    reason: str = ""
    evidence: list[int] = field(default_factory=list)  # Step numbers, from 1.
    opinion: bool = False
    by_evaluator: bool = False  # An evaluator ended it, and not the env or the step limit.
    stuck_at: int | None = None  # The step at which a watching evaluator would have stopped it.
    unmet: list[str] = field(default_factory=list)  # For readers; never shown to agents.
    lesson: str | None = None  # Written after the episode.
    lesson_author: str | None = None
    shared_from: str | None = None  # The arm that played, and paid for, this first trial.
    shared_memory: bool | None = None  # Other tasks may sway it. Given where an import needs it.
    # Where the env has secrets. No agent is shown these three.
    secrets: dict[str, str] = field(default_factory=dict)  # Those that the task turns on, by id.
    floor: float | None = None  # The best chance of a win without knowing them.
    world: int | str | None = None
    ability: str | None = None  # That its env tests, if it is a world of the exam.
    position: int | None = None  # In a stream, from 1.
    stage: int | None = None
    frozen: bool = False  # Its stage changes no memory.
    recalled: list[int] = field(default_factory=list)  # The ids of the entries among `lessons`.
    dropped: int = 0  # The tokens that its memory would have given it, but for a limit.
    edits: list[dict[str, str]] = field(default_factory=list)  # To its memory's files, in play.
    context: int | None = None  # What a server had stated by its end, if that limits later recall.
    judged: bool | None = None  # Whether a model thought it won, where the memory is told that.
    judged_why: str = ""  # The reason that it gave.
    replayed: int = 0  # How many of its first steps were copied from another episode.
    blamed: int | None = None  # The step that its lesson holds to be at fault, from 1.
    fork: str | None = None  # Its name among the forks of the episode whose key it otherwise has.

    # In an export: what its run knew of the whole arm, and no finding may go without.
    conditions: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.by_evaluator |= self._only_an_evaluator_says

    @property
    def _only_an_evaluator_says(self) -> bool:
        return (self.is_stuck and self.stuck_at is None) or self.opinion

    @property
    def is_stuck(self) -> bool:
        return self.outcome in (Outcome.LOOP, Outcome.STALL)

    @property
    def key(self) -> Key:
        place = self.repeat, self.trial, self.position or 0
        return Key(self.env, self.task, self.arm, *place, self.fork or "")

    @property
    def opening(self) -> str:
        """All that the task shows at its start. Its objective alone may be that of every task."""
        return f"{self.objective}\n{self.intro.replace(self.objective, '', 1)}".strip()

    @property
    def latest_is_last(self) -> bool:
        """Among its lessons, as far as their entries show."""
        return self.recalled == sorted(self.recalled)

    @property
    def paid_by(self) -> Key:
        """The key under which its play was paid for: arms may share a first trial."""
        return self.key._replace(arm=self.shared_from or self.arm)

    @property
    def failed(self) -> bool:
        """Whether it is known not to have been won. A memory may be told neither."""
        return self.outcome is not None and not self.won

    @property
    def solved(self) -> bool:
        """What reports count: the truth where it is known, else the env's word."""
        return self.won if self.correct is None else self.correct

    @property
    def broken(self) -> bool:
        return self.outcome == Outcome.ERROR

    @property
    def verdict(self) -> Verdict | None:
        if self.outcome is None:
            return None
        return Verdict(self.outcome, self.reason, tuple(self.evidence), self.opinion)

    def end(self, verdict: Verdict, by_evaluator: bool = False) -> None:
        self.outcome, self.won = str(verdict.outcome), verdict.outcome == Outcome.WON
        self.reason, self.evidence = verdict.reason, list(verdict.steps)
        self.opinion = verdict.opinion
        self.by_evaluator = by_evaluator or self._only_an_evaluator_says

    def to_dict(self) -> dict[str, Any]:
        always = "env task arm trial objective intro max_steps lessons steps won outcome lesson"
        also = {"repeat": self.position, "replayed": self.fork}
        record = _to_dict(self, always=(*always.split(), *filter(also.get, also)))
        if self._only_an_evaluator_says:
            record.pop("by_evaluator", None)
        return record | {"steps": [step.to_dict() for step in self.steps]}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "Episode":
        """Undo `to_dict`. It trusts the record: users' files go through the importer."""
        episode = cls(**record)
        episode.steps = [Step(**step) for step in record["steps"]]
        return episode

    def _repr_html_(self) -> str | None:
        return _draw(self) if _draw else None


def without_secrets(episode: Episode) -> Episode:
    """The episode itself where its task has none, and else a copy."""
    if not episode.secrets:
        return episode
    steps = [replace(s, broke=None, mistake=None) if s.broke else s for s in episode.steps]
    return replace(episode, steps=steps, secrets={}, floor=None, world=None)


_draw: Callable[[Episode], str] | None = None


def draw_episodes_with(draw: Callable[[Episode], str]) -> None:
    """Lets episodes display themselves in a notebook, without this package knowing how."""
    global _draw
    _draw = draw


def _to_dict(record: Step | Episode, always: tuple[str, ...]) -> dict[str, Any]:
    values = ((f, getattr(record, f.name)) for f in fields(record))
    return {f.name: v for f, v in values if f.name in always or v not in (f.default, [], {})}
