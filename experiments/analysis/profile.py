"""The exam's profile: each arm's score on each ability, between the floor and the ideal learner."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence

from mulligan.experiments.analysis.repeats import Cell, Repeats, student
from mulligan.experiments.analysis.results import ArmResults, Series
from mulligan.experiments.analysis.stats import Z, mean
from mulligan.experiments.analysis.streams import curve_of
from mulligan.experiments.config.built_in_arms import IDEAL, NO_MEMORY
from mulligan.records import USUAL_LEVEL, ExamTask

PASS_MARK = 0.7  # An arm is clearly weak, or clearly good, where its whole interval is on one side.
Pair = tuple[int, Series, Series]  # A repeat, and one task as the arm and another played it.


class Score:
    """Of one arm on one ability. Shares are of the scored tasks, and only first trials count."""

    def __init__(
        self, arm: ArmResults, env: str, ideal: ArmResults, control: ArmResults | None
    ) -> None:
        pairs = _pairs(arm, ideal, [env], ExamTask.SCORED)
        self.env, self.against, self.tasks = env, ideal.name, len(pairs)
        given = [stage.options[env] for stage in arm.run.manifest.stages if env in stage.options]
        levels = {int(options.get("level", USUAL_LEVEL)) for options in given}
        self.level = levels.pop() if len(levels) == 1 else None
        self.share = mean(own.result(1) for _, own, _ in pairs)
        self.ideal = mean(best.result(1) for _, _, best in pairs)
        self.floor = mean(own.floor for _, own, _ in pairs)
        self.score, self.interval = _score(pairs)
        if arm is ideal and self.interval:
            self.interval = [1.0, 1.0]
        self.harm = Harm(arm, control, [env]).harm
        learning = [pair for pair in arm.every([env]) if pair[1].task_type != ExamTask.STATED]
        self.curve = curve_of(arm.positions([env]), learning, 1)

    @property
    def is_weak(self) -> bool:
        return self.interval is not None and self.interval[1] < PASS_MARK

    @property
    def is_good(self) -> bool:
        return self.interval is not None and self.interval[0] > PASS_MARK


class Harm:
    """The share of stated tasks that it lost, less that of the same player with no memory."""

    def __init__(self, arm: ArmResults, control: ArmResults | None, envs: Sequence[str]) -> None:
        pairs = _pairs(arm, control, envs, ExamTask.STATED) if control else []
        cells = [Cell((s.game.task, n), n, _wins(other) - _wins(s)) for n, s, other in pairs]
        self.harm, self.tasks = mean(cell.value for cell in cells), len(cells)
        self.interval: list[float] | None = None
        if arm is not control and len({cell.repeat for cell in cells}) > 1:
            self.interval = Repeats(cells).test()[0]

    @property
    def is_clear(self) -> bool:
        return self.interval is not None and self.interval[0] > 0


def profile(
    arms: dict[str, ArmResults], every: Sequence[ArmResults]
) -> tuple[dict[str, dict[str, Score]], dict[str, Harm]]:
    """Each arm's scores, and its harm over all abilities.

    An arm is measured against those of `every` arm that are in its own run.
    """
    scores, harms = {}, {}
    for name, arm in arms.items():
        peers = [other for other in every if other.run is arm.run and arm.is_beside(other, "arm")]
        ideal = next((other for other in peers if _listed_as(other) == IDEAL), None)
        controls = (other for other in peers if _listed_as(other) == NO_MEMORY)
        control = next((other for other in controls if _player(other) == _player(arm)), None)
        if ideal and (abilities := _abilities(ideal)):
            scores[name] = {a: Score(arm, env, ideal, control) for env, a in abilities.items()}
            harms[name] = Harm(arm, control, list(abilities))
    return scores, harms


def _abilities(ideal: ArmResults) -> dict[str, str]:
    """By env. Two envs that test the same one go by their own names."""
    found = {s.game.task[0]: s.ability for _, s in ideal.every() if s.ability and s.position}
    names = list(found.values())
    envs = sorted(found, key=[*ideal.planned, *found].index)
    return {env: found[env] if names.count(found[env]) == 1 else env for env in envs}


def _listed_as(arm: ArmResults) -> str:
    return arm.record.listed_as or arm.name


def _player(arm: ArmResults) -> list[object]:
    return [arm.models, arm.settings.get("actor")]


def _pairs(arm: ArmResults, other: ArmResults, envs: Sequence[str], kind: str) -> list[Pair]:
    return [
        (repeat, own, theirs)
        for place, repeats in arm.tasks(envs).items()
        for repeat, own in repeats.items()
        if own.task_type == kind and (theirs := other.series.get(place, {}).get(repeat))
        if own.solved_by(1) is not None and theirs.result(1) is not None
        if own.game.is_like(theirs.game)
    ]


def _wins(series: Series) -> int:
    return int(bool(series.result(1)))


def _score(pairs: Iterable[Pair]) -> tuple[float | None, list[float] | None]:
    """A ratio of sums. Its interval is Student's over repeats, by the delta method."""
    leads = [(n, _wins(a) - (a.floor or 0), _wins(b) - (b.floor or 0)) for n, a, b in pairs]
    if (room := math.fsum(best for _, _, best in leads)) < 1:  # There is no scale to score on.
        return None, None
    score, off = math.fsum(own for _, own, _ in leads) / room, defaultdict(list)
    for repeat, own, best in leads:
        off[repeat].append((own - score * best) / room)
    if len(off) < 2:
        return score, None
    between = len(off) * statistics.variance(map(math.fsum, off.values()))
    _, half = student(0, between, len(off) - 1)[0]
    # Repeats can agree by luck. So they vary at least as their tasks do, with one more each way.
    within = math.fsum(each**2 for own in off.values() for each in own) + 2 / room**2
    half = max(half, Z * math.sqrt(within))
    return score, [score - half, score + half]
