"""An episode that starts as a copy of another's first steps, as forks and the arm `rewind` do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from mulligan.agents.models.faults import Broken
from mulligan.agents.protocols import Actor, Evaluator, Move, View
from mulligan.experiments.loop import move_of
from mulligan.experiments.running.calls.journal import Journal, replayable
from mulligan.experiments.store.calls import Call
from mulligan.experiments.store.reader import RunReader
from mulligan.records import Episode, Step, Verdict
from mulligan.tokens import shorten

_FROM_THE_ENV = ("observation", "reward", "score", "state", "rejected", "sent", "broke")


class NotTheSame(Broken):
    """The env did not replay a copied step as it had played it."""


@dataclass(frozen=True)
class Branch:
    """What to copy. It can be pickled."""

    parent: Episode
    steps: int
    calls: Sequence[Call] | None = None  # Those of the steps, where the same player goes on.
    rewound_at: Collection[int] = ()  # After so many steps, a retry of `rewind` took over.
    action: str | None = None  # To be played next, in place of the actor's choice.
    draw: int = 1  # The first has the seeds that the episode's key gives.

    @classmethod
    def for_same_player(
        cls, run: RunReader, parent: Episode, steps: int, is_retry: bool = False
    ) -> "Branch":
        calls, rewound_at = list[Call](), {steps} if is_retry or steps == parent.replayed else set()
        played, end = parent, steps
        while end:
            if played.replayed < end:
                latest = {(c.role, c.number): c for c in replayable(run.calls(played.paid_by))}
                calls += [c for _, c in sorted(latest.items()) if played.replayed < c.step <= end]
                rewound_at.add(end := played.replayed)
            if end:  # Those steps were copied in their turn, from the trial before.
                [played] = run.episodes(**played.key._replace(trial=played.trial - 1).stated())
        return cls(parent, steps, calls, rewound_at - {0})

    def check(self, episode: Episode) -> None:
        """After the reset, and after each step."""
        number, parent = len(episode.steps), self.parent
        if not number and (episode.intro, episode.objective) != (parent.intro, parent.objective):
            raise self._unlike("its start (step 0)", _difference(parent.intro, episode.intro))
        if 0 < number <= self.steps:
            if differs := _step_difference(parent.steps[number - 1], episode.steps[-1]):
                raise self._unlike(f"step {number}", differs)
            if episode.outcome and number < len(parent.steps):
                raise self._unlike(f"step {number}", "The episode now ends there.")

    def _unlike(self, where: str, how: str) -> NotTheSame:
        return NotTheSame(
            f"The env does not replay trial {self.parent.trial} of {self.parent.task} the same at "
            f"{where}. {how} Only an env that is unchanged and deterministic can be rewound."
        )


class Copier:
    """Stands in for the actor and the evaluator, and hands over to them after the copied steps.

    Both are taken through those steps on the answers that are on record, so that they have their
    plans and counts. What they make of them is passed over. Another player's actor is not.
    """

    def __init__(
        self, branch: Branch, journal: Journal, actor: Actor, evaluator: Evaluator
    ) -> None:
        self._branch, self._journal = branch, journal
        self._actor, self._evaluator = actor, evaluator

    def act(self, view: View) -> Move | str | Verdict:
        branch, taken = self._branch, len(view.history)
        view = replace(view, rewound=True) if taken in branch.rewound_at else view
        if taken == branch.steps and branch.action is not None:
            return branch.action
        if taken >= branch.steps:
            return self._actor.act(view)
        if branch.calls is not None:
            with self._journal.copying(self._calls(taken + 1)):
                self._actor.act(view)
        return move_of(branch.parent.steps[taken])

    def evaluate(self, episode: Episode) -> Verdict | str | None:
        steps, number = self._branch.parent.steps, len(episode.steps)
        if number > self._branch.steps:
            return self._evaluator.evaluate(episode)
        said = None
        with self._journal.copying(self._calls(number)):
            said = self._evaluator.evaluate(episode)
        # The parent went on after every step but its last, and so does the copy.
        stands = isinstance(said, Verdict) and (number == len(steps) or not said.stops)
        return said if stands else steps[number - 1].note

    def _calls(self, number: int) -> list[Call]:
        return [call for call in self._branch.calls or () if call.step == number]


def _step_difference(then: Step, now: Step) -> str | None:
    for name in _FROM_THE_ENV:
        if (old := getattr(then, name)) != (new := getattr(now, name)):
            return f"Its {name} differs. {_difference(str(old), str(new))}"
    return None


def _difference(then: str, now: str) -> str:
    """From a little before the first character that differs."""
    pairs = enumerate(zip(then, now, strict=False))
    first = next((place for place, (a, b) in pairs if a != b), min(len(then), len(now)))
    start = max(first - 40, 0)
    old, new = (("…" if start else "") + shorten(text[start:], 100) for text in (then, now))
    return f'The run has "{old}", and it now gives "{new}".'
