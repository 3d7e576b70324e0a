"""Two arms' episodes side by side. Only those of the same game make a pair."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mulligan.experiments.analysis.results import ArmResults, Series
from mulligan.records import Outcome, Task

Measure = Callable[[Series], int | None]


class Pair(NamedTuple):
    """One repeat of one task, in both arms."""

    task: Task  # In a stream, its place.
    repeat: int
    a: Series
    b: Series


class Measured(NamedTuple):
    task: Task
    repeat: int
    a: int
    b: int
    game: Task  # The task itself, wherever it came.


def pair(a: ArmResults, b: ArmResults, envs: Sequence[str]) -> tuple[list[Pair], int]:
    """The pairs, and how many more were left out as being of different games."""
    found = list(_along_streams(a, b, envs) if a.stages and b.stages else _by_task(a, b, envs))
    if a.run is b.run and a.settings:
        return found, 0
    pairs = [each for each in found if each.a.game.is_like(each.b.game)]
    if a.stages and b.stages:  # A memory that has learnt on other games is another memory.
        unlike = {each.repeat for each in found if not each.a.game.is_like(each.b.game)}
        pairs = [each for each in pairs if each.repeat not in unlike]
    return pairs, len(found) - len(pairs)


def _by_task(a: ArmResults, b: ArmResults, envs: Sequence[str]) -> Iterator[Pair]:
    """Repeats of one number share their seeds. An import's numbers mean nothing, though.

    So where its arms finished a task unequally often, each repeat meets each, and all count alike.
    """
    by_number = (a.settings and b.settings) or a.by_repeat or b.by_repeat
    for task, ours in a.tasks(envs).items():
        theirs = b.series.get(task, {})
        whole = not any(series.broken for series in (*ours.values(), *theirs.values()))
        if by_number or (whole and ours.keys() == theirs.keys()):
            yield from (Pair(task, n, ours[n], theirs[n]) for n in ours if n in theirs)
        else:
            yield from (Pair(task, max(n, m), ours[n], theirs[m]) for n in ours for m in theirs)


def _along_streams(a: ArmResults, b: ArmResults, envs: Sequence[str]) -> Iterator[Pair]:
    """By place, or by task where a repeat has the same tasks in another order."""
    by_place = list(_by_task(a, b, envs))
    for repeat in sorted({each.repeat for each in by_place}):
        own = [each for each in by_place if each.repeat == repeat]
        ours = sorted(own, key=lambda each: _in_order(each.a))
        theirs = sorted((each.b for each in own), key=_in_order)
        is_same = [each.a.game.task for each in ours] == [series.game.task for series in theirs]
        yield from (p._replace(b=s) for p, s in zip(ours, theirs, strict=True)) if is_same else own


def _in_order(series: Series) -> tuple[int, Task, int]:
    return series.stage, series.game.task, series.position


def counted(pairs: list[Pair], trial: int, unit: str) -> list[Pair]:
    """The pairs that are a fair sample at this trial. A repeat that is a unit must be whole."""
    fair = [pair for pair in pairs if min(pair.a.counts_to, pair.b.counts_to) >= trial]
    sizes = Counter(pair.repeat for pair in fair)
    whole = max(sizes.values(), default=0)
    return [pair for pair in fair if unit == "task" or sizes[pair.repeat] == whole]


def measure(pairs: list[Pair], of_a: Measure, of_b: Measure | None = None) -> list[Measured]:
    """A pair that is unknown on one side leaves both sides."""
    values = ((pair, of_a(pair.a), (of_b or of_a)(pair.b)) for pair in pairs)
    return [
        Measured(p.task, p.repeat, a, b, p.a.game.task)
        for p, a, b in values
        if a is not None and b is not None
    ]


def at_ends(a: ArmResults, b: ArmResults, envs: Sequence[str], unit: str) -> list[Measured]:
    ours, theirs = int(a.limit(envs)), int(b.limit(envs))
    pairs = counted(pair(a, b, envs)[0], min(ours, theirs), unit)
    return measure(pairs, lambda s: s.solved_by(ours), lambda s: s.solved_by(theirs))


def with_errors(pairs: list[Pair], trial: int, for_a: bool) -> list[Measured]:
    """Every error counted in one arm's favour: no other way to count them goes further."""

    def counting_errors_as(result: bool) -> Measure:
        return lambda series: result if series.broke_by(trial) else series.solved_by(trial)

    return measure(pairs, counting_errors_as(for_a), counting_errors_as(not for_a))


def first_steps(pairs: list[Pair]) -> list[Measured]:
    """A loss counts as one limit on both sides, so that dying or being cut does not look quick."""
    firsts = [(each, each.a.trials[0], each.b.trials[0]) for each in pairs]
    longest = max((trial.steps for _, *both in firsts for trial in both), default=0)
    measured = []
    for each, *both in firsts:
        if all(t.number == 1 and t.outcome != Outcome.ERROR and t.steps for t in both):
            stated = max(t.max_steps or 0 for t in both) or longest
            limit = max(stated, *(t.steps for t in both))
            a, b = (t.steps if t.won else limit for t in both)
            measured.append(Measured(each.task, each.repeat, a, b, each.a.game.task))
    return measured
