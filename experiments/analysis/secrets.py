"""What secrets let a report say: the floor, the ceiling, and how many mistakes were made again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from mulligan.experiments.analysis.results import ArmResults, Mistake, Played, Series
from mulligan.experiments.analysis.stats import mean, ratio
from mulligan.records import Key

MOST_HABITS, MOST_EPISODES = 5, 20  # That are listed: of an arm, and of each of those.


@dataclass
class Bounds:
    floor: float | None
    ceiling: float | None
    ceiling_arm: str | None
    worlds: dict[str, list[int | str]]


class Habit:
    """A secret that an arm broke in the same way more than once in a repeat."""

    def __init__(self, env: str, secret: str, episodes: list[tuple[Key, Played]]) -> None:
        def count(mistakes: Iterable[set[Mistake]]) -> int:
            return sum(mistake[:2] == (env, secret) for own in mistakes for mistake in own)

        self.env, self.secret = env, secret
        self.breaks = count(trial.mistakes for _, trial in episodes)
        self.repeated = count(trial.repeated for _, trial in episodes)
        keys = sorted((key for key, _ in episodes), key=lambda k: (k.repeat, k.position, k))
        self.episodes = [key.stated() for key in keys[:MOST_EPISODES]]


class SecretFigures:
    def __init__(self, arm: ArmResults, envs: Sequence[str], ceiling: float | None) -> None:
        self.share_of_way: float | None = None  # From the floor to the ceiling.
        self.ceiling = ceiling
        trials = [trial for _, series in arm.every(envs) for trial in series.trials]
        self.breaks = sum(len(trial.mistakes) for trial in trials)
        self.repeated = None if arm.is_frozen else sum(len(trial.repeated) for trial in trials)
        self.repeated_share = None if self.repeated is None else ratio(self.repeated, self.breaks)
        self.kept_breaking = _habits(arm, envs)


def _habits(arm: ArmResults, envs: Sequence[str]) -> list[Habit]:
    """The worst first."""
    broken: dict[tuple[str, str], dict[int, list[tuple[Key, Played]]]] = {}
    for repeat, series in arm.every(envs):
        for trial in series.trials:
            key = Key(*series.game.task, arm.name, repeat, trial.number, series.position)
            for secret in {mistake[:2] for mistake in trial.mistakes}:
                broken.setdefault(secret, defaultdict(list))[repeat].append((key, trial))
    habits = []
    for secret, repeats in broken.items():
        if again := [each for own in repeats.values() if _has_twice(secret, own) for each in own]:
            habits.append(Habit(*secret, again))
    return sorted(habits, key=lambda h: (-h.breaks, -h.repeated, h.env, h.secret))[:MOST_HABITS]


def _has_twice(secret: tuple[str, str], episodes: list[tuple[Key, Played]]) -> bool:
    made = [mistake for _, trial in episodes for mistake in trial.mistakes if mistake[:2] == secret]
    return len(set(made)) < len(made)


def floor_and_ceiling(
    arms: dict[str, ArmResults], shares: Mapping[str, float | None], envs: Sequence[str]
) -> tuple[Bounds | None, dict[str, SecretFigures]]:
    """Of all the arms, and each one's figures, given the share that each has solved."""
    every = {name: [series for _, series in arm.every(envs)] for name, arm in arms.items()}
    if not any(series.has_secrets for listed in every.values() for series in listed):
        return None, {}
    told = [name for name in arms if arms[name].record.is_told and shares[name] is not None]

    def ceiling_of(arm: ArmResults) -> tuple[str | None, float | None]:
        """Where some tasks have no secrets, told is no ceiling: it just tries those again."""
        name = next((name for name in told if arm.is_beside(arms[name], but_for="arm")), None)
        return name, shares[name] if name and all(s.has_secrets for s in every[name]) else None

    floors: list[float | None] = []
    worlds: dict[str, set[int | str]] = defaultdict(set)
    figures = {name: SecretFigures(a, envs, ceiling_of(a)[1]) for name, a in arms.items()}
    for name, arm in arms.items():
        trials = arm.trials(envs)
        floors += (own := [s.floor for s in every[name] if s.solved_by(trials) is not None])
        floor, ceiling = None if None in own else mean(own), figures[name].ceiling
        if floor is not None and ceiling is not None and ceiling > floor:
            figures[name].share_of_way = ((shares[name] or 0) - floor) / (ceiling - floor)
        for (env, _), repeats in arm.tasks(envs).items():
            worlds[env] |= {s.game.world for s in repeats.values() if s.game.world is not None}
    ceilings = {own.ceiling for own in figures.values()}  # A sweep may have several.
    return Bounds(
        None if None in floors else mean(floors),
        ceilings.pop() if len(ceilings) == 1 else None,
        ceiling_of(next(iter(arms.values())))[0],
        {env: sorted(found) for env, found in worlds.items() if found},
    ), figures


def mark_repeated(arm: ArmResults) -> None:
    """Mark, in each episode, the mistakes of which the arm's memory had been shown the like."""
    batches: dict[tuple[int, ...], list[tuple[Series, Played]]] = defaultdict(list)
    for number, (repeat, series) in enumerate(arm.every()):
        memory = 0 if arm.stages or arm.record.across_tasks else number
        for trial in series.trials if series.has_secrets else []:
            batches[repeat, memory, trial.batch, trial.number].append((series, trial))
    made: dict[tuple[int, ...], set[Mistake]] = defaultdict(set)
    for (repeat, memory, *_), batch in sorted(batches.items(), key=lambda item: item[0]):
        for _, trial in batch:
            trial.repeated = made[repeat, memory] & trial.mistakes
        shown = (trial.mistakes for series, trial in batch if not series.frozen)
        made[repeat, memory].update(*shown)
