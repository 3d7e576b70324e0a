"""The parts that play and judge an episode. A part is any object with the method.

A class is built anew for each episode. Its constructor is given the settings in its own table,
and whichever of these it names: `model` (the run's metered `Ask`), `seed` and `prompts`.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Protocol

from mulligan.records import Episode, Lesson, Verdict

# Both are in the form of Chat Completions, whichever API the run uses.
Message = dict[str, Any]  # {"role": ..., "content": ...}
Tool = dict[str, Any]  # {"type": "function", "function": {"name": ..., "parameters": ...}}


@dataclass(frozen=True, slots=True)
class Turn:
    """An earlier step, as the actor may know it."""

    thought: str
    action: str
    observation: str
    note: str | None = None  # From the evaluator.


@dataclass(frozen=True, slots=True)
class View:
    """All that an actor sees."""

    instructions: str
    objective: str
    lessons: Sequence[str]
    intro: str
    history: Sequence[Turn]
    admissible: Sequence[str] | None
    max_steps: int
    multiline: bool = False
    rewound: bool = False  # A retry takes over at this step, with a new lesson.
    latest_is_last: bool = True  # Among the lessons.
    turn_limit: int | None = None  # The game cannot last more steps than this.
    counts_turns: bool = False  # By rules of its own, under which not every step is a turn.

    @property
    def observation(self) -> str:
        return self.history[-1].observation if self.history else self.intro


@dataclass(frozen=True, slots=True)
class Move:
    """An actor's choice. An empty action spends the step without reaching the env."""

    action: str
    thought: str = ""
    reasks: int = 0
    forgotten: int = 0


class Actor(Protocol):
    """If it has `end_episode(episode)`, that is shown the finished episode."""

    def act(self, view: View) -> Move | str | Verdict:
        """With a verdict, it gives up."""


class Evaluator(Protocol):
    def evaluate(self, episode: Episode) -> Verdict | str | None:
        """After each step of an unfinished episode: a verdict, a note for the actor, or nothing."""


class Reflector(Protocol):
    def reflect(self, episode: Episode) -> Lesson | str | None:
        """The lesson of a finished episode. `episode.lessons` is the current window."""


class Preferred(float):
    """A temperature for one call that is left out where the model refuses it."""


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Message]
    seed: int = 0
    stop: Sequence[str] = ()
    schema: dict[str, Any] | None = None  # A JSON schema that the reply should follow.
    temperature: float | None = None  # For this call, in place of the run's.
    tools: Sequence[Tool] = ()
    tool_choice: str | dict[str, Any] | None = None
    # If it came through the proxy: its client's further fields, as Chat Completions names them.
    relayed: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Usage:
    """What a call cost. None means that the endpoint did not say."""

    input: int | None = None
    cached: int | None = None  # Part of `input`.
    output: int | None = None
    reasoning: int | None = None  # Part of `output`.
    cost: float | None = None
    cache_write: int | None = None  # Part of `input`, and dearer.


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    usage: Usage = field(default_factory=Usage)
    reasoning: str = ""
    fault: str | None = None  # Why it is not an answer, and so never played.
    # Where it calls tools: the assistant's message with its `tool_calls`, to be sent back as it is.
    message: Message | None = None


class Answer(str):
    """What a part's model gives: the reply's text, or with none, its first call's arguments."""

    message: Message
    tool_calls: list[dict[str, Any]]

    @classmethod
    def of(cls, reply: Reply) -> "Answer":
        answer = cls(reply.text)
        answer.message = deepcopy(reply.message or {"role": "assistant", "content": reply.text})
        answer.tool_calls = answer.message.get("tool_calls", [])
        return answer


class Model(Protocol):
    """Stands in for an endpoint. The run journals and meters whatever it answers."""

    def complete(self, request: Request) -> Reply | str: ...


class Ask(Protocol):
    """The run's model as a part receives it: seeded, metered and replayed on resume."""

    def __call__(
        self,
        prompt: str | Sequence[Message],
        *,
        stop: Sequence[str] = (),
        schema: dict[str, Any] | None = None,
        temperature: float | None = None,
        tools: Sequence[Tool] = (),
        tool_choice: str | dict[str, Any] | None = None,
    ) -> str:
        """With `tools`, the text is an `Answer`."""


def as_messages(prompt: str | Sequence[Message]) -> list[Message]:
    return [{"role": "user", "content": prompt}] if isinstance(prompt, str) else [*prompt]
