"""What a careful reader of a world's rules knows before playing. It holds no secret."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

Rule = Any  # One thing that a secret may be. It must be hashable.


class Question(NamedTuple):
    """One choice that a task asks for."""

    secret: Hashable  # The one that decides it. Secrets are drawn independently.
    cue: tuple[Any, ...] = ()  # What the answer may depend on, beside the secret.
    tips: tuple[tuple[str, str], ...] = ()  # Who has advised which answer.


class Clue(NamedTuple):
    """Something that was seen, with its chance if these answers are all right, and if not."""

    questions: tuple[Question, ...]  # All of one secret.
    answers: tuple[str, ...]
    if_right: float = 1
    if_wrong: float = 0


class Theory:
    """A `text` is all that one task has shown so far, and `past` has that of each earlier one."""

    def questions(self, text: str, past: Sequence[str] = ()) -> list[Question]:
        """There are none in a text that is no task of this world."""
        raise NotImplementedError

    def hypotheses(self, secret: Any) -> Sequence[Rule]:
        """All that it may be. Each is as likely as any other."""
        raise NotImplementedError

    def answer(self, rule: Rule, question: Question) -> str | None:
        """None if the question could not have come up under that rule."""
        raise NotImplementedError

    def changes(self, rule: Rule) -> Mapping[Rule, float]:
        """What it may be at the next task, with the chance of each."""
        return {rule: 1}

    def clues(self, text: str, questions: Sequence[Question]) -> Iterable[Clue]:
        raise NotImplementedError

    def stated(self, question: Question, text: str) -> str | None:
        """The answer, if the text has the env's sentence for the secret that decides it."""
        return None

    def advice(self, questions: Sequence[Question], answers: Sequence[str]) -> list[str]:
        """Lessons that make the env's rule-based player give these answers."""
        raise NotImplementedError
