"""One arm's figures over some envs. None always means unknown."""

import hashlib
import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from mulligan.experiments.analysis.audit import Audit
from mulligan.experiments.analysis.memories import memory_figures
from mulligan.experiments.analysis.repeats import Cell, over_repeats, over_tasks
from mulligan.experiments.analysis.results import ArmResults, Played, Series
from mulligan.experiments.analysis.secrets import SecretFigures
from mulligan.experiments.analysis.spending import ArmSpending
from mulligan.experiments.analysis.stats import mean, ratio
from mulligan.experiments.analysis.streams import StreamFigures, wins_by_position
from mulligan.experiments.analysis.treatment import conditions_of
from mulligan.experiments.config.storing import flattened
from mulligan.experiments.config.sweep import label_of
from mulligan.memory.catalog import load_prompts
from mulligan.records import Outcome

ByRepeat = dict[int, Series]


class Solved:
    """Of some tasks by a trial."""

    def __init__(self, arm: ArmResults, tasks: Sequence[ByRepeat], trial: int) -> None:
        self.solved, self.tasks = _count(tasks, Series.solved_by, trial)
        results = ((s.game.task, n, s.solved_by(trial)) for own in tasks for n, s in own.items())
        cells = [Cell(task, repeat, won) for task, repeat, won in results if won is not None]
        self.interval: list[float] | None = None
        if cells and arm.by_repeat:
            self.interval = over_repeats(self.solved / self.tasks, cells, arm.is_swayed)
        elif cells:
            self.interval = over_tasks(self.solved / self.tasks, cells)


class SolvedInEnv(Solved):
    def __init__(self, arm: ArmResults, tasks: Sequence[ByRepeat], trial: int) -> None:
        super().__init__(arm, tasks, trial)
        self.by_type = _by_type(arm, tasks, trial)


class PromptsUsed:
    def __init__(self, texts: dict[str, str]) -> None:
        built_in = load_prompts().texts
        self.digest = hashlib.sha256(json.dumps(texts, sort_keys=True).encode()).hexdigest()[:12]
        self.replaced = sorted(name for name, text in texts.items() if text != built_in.get(name))


class IfStopped:
    """What `progress` would have ended, had it not only watched, with what came after that."""

    def __init__(self, episodes: Sequence[Played]) -> None:
        stuck = [(e, e.steps - e.stuck_at) for e in episodes if e.stuck_at and e.stuck_at < e.steps]
        tokens = [episode.tokens_while_stuck for episode, _ in stuck]
        self.episodes, self.steps_saved = len(stuck), sum(steps for _, steps in stuck)
        self.tokens_saved = None if None in tokens else sum(filter(None, tokens))
        self.wins_lost = sum(episode.won for episode, _ in stuck)


class Summary:
    def __init__(self, arm: ArmResults, envs: Sequence[str]) -> None:
        tasks, every = list(arm.tasks(envs).values()), [series for _, series in arm.every(envs)]
        episodes, last = [trial for series in every for trial in series.trials], arm.trials(envs)
        self.models = sorted(arm.models)
        self.part_settings = {k: v for k, v in flattened(arm.settings).items() if "." in k}
        self.prompts = PromptsUsed(arm.record.prompts) if arm.record.prompts else None
        self.unit, self.trials = "repeat" if arm.by_repeat else "task", last
        self.repeats: int = arm.settings.get("repeats") or max(map(len, tasks), default=1)

        curve = [Solved(arm, tasks, trial) for trial in range(1, last + 1)]
        unknown = [series for series in every if series.solved_by(last) is None]
        planned = self.repeats * sum(len(arm.planned.get(env, ())) for env in envs)
        self.tasks, self.errors = curve[-1].tasks, sum(series.broken for series in unknown)
        self.unfinished = len(unknown) - self.errors + max(planned - len(every), 0)
        self.solved_by_trial = [point.solved for point in curve]
        self.known_by_trial = [point.tasks for point in curve]
        self.interval_by_trial = [point.interval for point in curve]
        self.visible_by_trial: list[float] | None = None
        if any(trial.correct is not None for trial in episodes):
            self.visible_by_trial = [_count(tasks, _visible, t)[0] for t in range(1, last + 1)]
        self.share_by_repeat = _shares_by_repeat(tasks, last)
        self.by_type = _by_type(arm, tasks, last)
        by_env = {env: list(arm.tasks([env]).values()) for env in envs}
        self.by_env = {env: SolvedInEnv(arm, own, last) for env, own in by_env.items() if own}

        self.verdicts = dict(Counter(trial.outcome for trial in episodes).most_common())
        self.episodes, self.ended_by_evaluator = len(episodes), sum(trial.cut for trial in episodes)
        self.evaluator = label_of(arm.settings.get("evaluator")) or None
        self.conditions, self.saved_memory = conditions_of(arm, envs), arm.is_frozen
        self.shares_a_memory, self.even_sample = arm.is_swayed, arm.settings.get("sample") == "even"
        games = {(series.game.task, series.game.world) for series in every}
        self.same_tasks = self.repeats > 1 and len(games) <= len(tasks)
        # The share of its episodes from which it could not learn, for want of a usable reply.
        self.unusable = max((bad / asked for asked, bad in arm.replies.values()), default=0)
        self.score = mean(s.trials[:last][-1].score for s in every if s.solved_by(last) is not None)
        counted = (trial for s in every for trial in s.trials if trial.number <= s.counts_to)
        self.steps_to_win = mean(trial.steps for trial in counted if trial.won and trial.steps)

        # Of the steps that were chosen, and not copied from an earlier trial.
        whole = [trial for trial in episodes if trial.outcome != Outcome.ERROR]
        told = sum(trial.steps - trial.replayed for trial in whole if trial.rejected is not None)
        solved = sum(series.result(last) is True for series in every)
        self.steps = sum(trial.steps - trial.replayed for trial in whole)
        self.replayed_steps = sum(trial.replayed for trial in whole)
        self.steps_per_task_solved = ratio(self.steps, solved)
        self.rejected = ratio(sum(trial.rejected or 0 for trial in whole), told)
        self.if_stopped = IfStopped(whole)
        self.repaired_steps = sum(trial.repaired for trial in whole)
        self.repaired = ratio(self.repaired_steps, self.steps)
        self.reasked = ratio(sum(trial.reasked for trial in whole), self.steps)

        self.tokens = ArmSpending(arm, envs, last, solved) if arm.settings else None
        self.audit = Audit([mark for series in every for mark in series.marks])
        self.wins_by_position = wins_by_position(arm, envs, last) if arm.stages else None
        self.stream = StreamFigures(arm, envs, last) if arm.stages else None
        self.memory = memory_figures(arm, envs)
        self.unmetered = list(arm.record.unmetered)
        self.secrets: SecretFigures | None = None  # Set by `Figures`, as they rest on other arms.

    @property
    def share(self) -> float | None:
        """Of its tasks, by its last trial."""
        return ratio(self.solved_by_trial[-1], self.tasks)


def _by_type(arm: ArmResults, tasks: Sequence[ByRepeat], trial: int) -> dict[str, Solved]:
    groups = defaultdict(list)
    for repeats in _placed_by_type(tasks) if arm.stages else tasks:
        if kind := next(filter(None, (series.task_type for series in repeats.values())), None):
            groups[kind].append(repeats)
    return {kind: Solved(arm, groups[kind], trial) for kind in sorted(groups)}


def _visible(series: Series, trial: int) -> bool | None:
    return None if series.solved_by(trial) is None else series.won_by(trial)


def _count(
    tasks: Iterable[ByRepeat], result: Callable[[Series, int], bool | None], trial: int
) -> tuple[float, int]:
    """The tasks solved, each by its mean over repeats, and the tasks whose result is known."""
    means = [mean(result(series, trial) for series in repeats.values()) for repeats in tasks]
    known = [share for share in means if share is not None]
    solved = round(math.fsum(known), 9)
    return int(solved) if solved == int(solved) else solved, len(known)


def _shares_by_repeat(tasks: Sequence[ByRepeat], trial: int) -> list[float]:
    results = defaultdict(list)
    for number, series in (item for repeats in tasks for item in repeats.items()):
        results[number].append(series.solved_by(trial))
    shares = (mean(results[number]) for number in sorted(results))
    return [share for share in shares if share is not None]


def _placed_by_type(places: Sequence[ByRepeat]) -> list[ByRepeat]:
    """A place in a stream has another type in each repeat, so each type gets places of its own."""
    seen: Counter[tuple[str | None, int]] = Counter()
    regrouped: dict[tuple[str | None, int], ByRepeat] = defaultdict(dict)
    every = (pair for repeats in places for pair in repeats.items())
    for repeat, series in sorted(every, key=lambda pair: pair[1].position):
        seen[series.task_type, repeat] += 1
        regrouped[series.task_type, seen[series.task_type, repeat]][repeat] = series
    return list(regrouped.values())
