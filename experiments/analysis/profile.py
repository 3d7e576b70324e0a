"""The exam's profile: each arm's score on each ability, between the floor and the ideal learner."""

from collections.abc import Sequence

from mulligan.experiments.analysis.repeats import Cell, Repeats, ratio_of_leads
from mulligan.experiments.analysis.results import ArmResults, Series
from mulligan.experiments.analysis.stats import mean
from mulligan.experiments.analysis.streams import curve_of
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.config.built_in_arms import IDEAL, NO_MEMORY
from mulligan.experiments.config.values import as_table
from mulligan.records import USUAL_LEVEL, ExamTask

PASS_MARK = 0.8  # An arm is clearly weak, or clearly good, where its whole interval is on one side.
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
        leads = [(n, _wins(a) - (a.floor or 0), _wins(b) - (b.floor or 0)) for n, a, b in pairs]
        self.score, self.interval = ratio_of_leads(leads)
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
            self.interval = [min(max(end, -1), 1) for end in Repeats(cells).test()[0]]

    @property
    def is_clear(self) -> bool:
        return self.interval is not None and self.interval[0] > 0


class Profile:
    """Each of the `arms` is measured against those of `every` arm that are in its own run."""

    def __init__(
        self,
        arms: dict[str, ArmResults],
        every: Sequence[ArmResults],
        summaries: dict[str, Summary],
    ) -> None:
        self.scores: dict[str, dict[str, Score]] = {}  # By arm and ability.
        self.harms: dict[str, Harm] = {}  # Over all abilities.
        for name, arm in arms.items():
            peers = [each for each in every if each.run is arm.run and arm.is_beside(each, "arm")]
            ideal = next((each for each in peers if _listed_as(each) == IDEAL), None)
            controls = [each for each in peers if _listed_as(each) == NO_MEMORY]
            controls += [each for each in peers if each.record.recalls == "nothing"]
            control = next((each for each in controls if _player(each) == _player(arm)), None)
            if ideal and (tested := _abilities(ideal)):
                self.scores[name] = {a: Score(arm, e, ideal, control) for e, a in tested.items()}
                self.harms[name] = Harm(arm, control, list(tested))
        self.arms = {name: summaries[name] for name in self.scores}
        self.abilities = list(dict.fromkeys(a for own in self.scores.values() for a in own))
        self.examined = [n for n in self.scores if _listed_as(arms[n]) not in (IDEAL, NO_MEMORY)]


def _abilities(ideal: ArmResults) -> dict[str, str]:
    """By env, in a stream that has nothing else. Two envs of one ability go by their own names."""
    found = {series.game.task[0]: series.ability or "" for _, series in ideal.every()}
    names = list(found.values())
    envs = sorted(found, key=[*ideal.planned, *found].index)
    is_exam = all(names) and len(ideal.stages) == 1
    return {env: found[env] if names.count(found[env]) == 1 else env for env in envs if is_exam}


def _listed_as(arm: ArmResults) -> str:
    return arm.record.listed_as or arm.name


def _player(arm: ArmResults) -> list[object]:
    return [arm.models, as_table(arm.settings.get("actor")) | {"keep": None}]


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
