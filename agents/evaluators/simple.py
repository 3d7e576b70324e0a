"""The Reflexion paper's rule, its authors' code, no rule at all, and a way to combine rules."""

from collections.abc import Iterable

from mulligan.agents.protocols import Evaluator
from mulligan.records import Episode, Outcome, Step, Verdict


def command(step: Step) -> str:
    """What reached the env."""
    return step.sent or step.action


def quoted(step: Step) -> str:
    """A step's command, short enough for a verdict's sentence."""
    words = " ".join(command(step).split())
    shown = words if len(words) <= 60 else words[:57] + "..."  # Any change here changes prompts.
    return f'"{shown}"' if words else "an empty action"


class Paper:
    """The same action and reply more than 3 times running, or more than 30 actions."""

    def evaluate(self, episode: Episode) -> Verdict | None:
        count, last = len(episode.steps), episode.steps[-4:]
        if len(last) == 4 and len({(command(step), step.observation) for step in last}) == 1:
            reason = f"The actor sent {quoted(last[0])} 4 times running and got the same reply."
            return Verdict(Outcome.LOOP, reason, tuple(range(count - 3, count + 1)))
        if count > 30:
            return Verdict(Outcome.STALL, "The task was not done within 30 actions.", (count,))
        return None


class Repeat:
    """The same action twice running, as in the Reflexion authors' code."""

    def evaluate(self, episode: Episode) -> Verdict | None:
        steps = episode.steps
        if len(steps) > 1 and command(steps[-1]) == command(steps[-2]):
            reason = f"The actor sent {quoted(steps[-1])} twice running."
            return Verdict(Outcome.LOOP, reason, (len(steps) - 1, len(steps)))
        return None


class Never:
    """Leaves every episode to the env and the step limit."""

    def evaluate(self, episode: Episode) -> None:
        return None


class FirstOf:
    """Of several evaluators in order: the first that stops, else their notes, else a verdict."""

    def __init__(self, evaluators: Iterable[Evaluator]) -> None:
        self.evaluators = list(evaluators)

    def evaluate(self, episode: Episode) -> Verdict | str | None:
        notes, watched = [], None
        for evaluator in self.evaluators:
            answer = evaluator.evaluate(episode)
            if isinstance(answer, str):
                notes.append(answer)
            elif isinstance(answer, Verdict) and answer.stops:
                return answer
            elif isinstance(answer, Verdict):
                watched = watched or answer
            elif answer:
                raise TypeError(
                    f"{type(evaluator).__name__}.evaluate() must return a Verdict, a note or None, "
                    f"not {answer!r:.80}"
                )
        return "\n".join(filter(None, notes)) or watched
