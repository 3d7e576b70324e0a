"""A report: the figures of some runs, with their findings and notes."""

from collections.abc import Sequence

from mulligan.experiments.analysis.compare import settle
from mulligan.experiments.analysis.figures import Figures
from mulligan.experiments.analysis.losses import LossFigures
from mulligan.experiments.analysis.profile import Profile
from mulligan.experiments.analysis.reading import read_arms
from mulligan.experiments.analysis.results import ArmResults, Span
from mulligan.experiments.analysis.spending import spent_by
from mulligan.experiments.config.sweep import label_of
from mulligan.experiments.reports import exam
from mulligan.experiments.reports.cautions import cautions, left_out, on_the_exam, to_settle
from mulligan.experiments.reports.differences import differences
from mulligan.experiments.reports.finding import finding
from mulligan.experiments.store.reader import RunReader
from mulligan.inputs import InputError, unknown


class Section(Figures):
    def __init__(self, arms: dict[str, ArmResults], envs: list[str], where: str = "") -> None:
        super().__init__(arms, envs)
        is_stream = any(arm.stream for arm in self.arms.values())
        self._where = where or ("along the stream" if is_stream else "")
        self.scope = where or ("over the whole stream" if is_stream else "over all trials")
        self.finding = finding([(self, self._where)])


class StageSection(Section):
    def __init__(
        self, arms: dict[str, ArmResults], envs: list[str], stage: int, span: Span
    ) -> None:
        self.stage, self.frozen = stage, span.frozen
        self.from_, self.to = span.positions[0], span.positions[-1]
        manifest = next(arm for arm in arms.values() if stage in arm.stages).run.manifest
        self.options = manifest.own_options(stage)
        where = f"in the frozen stage {stage}" if span.frozen else f"in stage {stage}"
        super().__init__({name: arm.in_stage(stage) for name, arm in arms.items()}, envs, where)


class Report(Section):
    """The figures for all envs together, and under `envs` the same for each one.

    With several runs, an arm is named `run/arm`. `only` picks arms, and their order. The
    first is compared with the others, unless `against` names another.
    """

    def __init__(
        self, runs: Sequence[RunReader], only: Sequence[str] = (), against: str | None = None
    ) -> None:
        labelled = _labelled(runs) if len(runs) > 1 else {"": runs[0]}
        every = {
            f"{label}/{name}" if label else name: arm
            for label, run in labelled.items()
            for name, arm in read_arms(run).items()
        }
        arms = _chosen_arms(every, only, against)
        planned = [env for run in runs for env in run.manifest.tasks]
        envs = list(dict.fromkeys(planned + [env for a in arms.values() for env, _ in a.series]))
        self.runs = [str(run.folder) for run in runs]
        self.models = sorted({model for arm in arms.values() for model in arm.models})
        whole = Section(arms, envs)
        vars(self).update(vars(whole))  # With one env, that section is its env's too.
        for comparison in self.comparisons:
            comparison.differences = differences(arms[comparison.a], arms[comparison.b])
        self.envs = {env: Section(arms, [env]) if len(envs) > 1 else whole for env in envs}
        spans = {n: span for arm in reversed(arms.values()) for n, span in arm.stages.items()}
        staged = sorted(spans) if len(spans) > 1 else []
        self.stages = [StageSection(arms, envs, number, spans[number]) for number in staged]
        tests = [s for s in self.stages if s.frozen and any(arm.tasks for arm in s.arms.values())]
        if len(tests) > 1:  # They are one finding, and so one family.
            settle([comparison for stage in tests for comparison in stage.comparisons], len(tests))
            for stage in tests:
                stage.finding = finding([(stage, stage._where)])
        self.finding = finding([(s, s._where) for s in tests]) or self.finding
        self._tests, self._results = tests, arms
        self.losses = [
            LossFigures(found, name, ", ".join(sorted(arm.models)))
            for name, arm in arms.items()
            for found in arm.run.manifest.losses
            if found.arm == arm.name
        ]
        self.tokens, self.from_cache = spent_by(runs, False), spent_by(runs, True)
        advice = [to_settle(stage, f" in stage {stage.stage}", len(tests)) for stage in tests]
        advice = advice or [to_settle(whole)]
        self.notes = [*left_out(self), *dict.fromkeys(filter(None, advice))]
        self.notes += cautions(arms, self, self.envs)
        self._envs_apart = any(run.manifest.envs_apart for run in runs)
        self._profile = Profile(arms, list(every.values()), self.arms)
        self.exam, self.exam_harm = self._profile.scores, self._profile.harms
        if self.profile:
            self.finding = exam.finding(self.profile)
            self.notes = [*exam.unscored(self.profile), *on_the_exam(self)]
        self.paper_differences: list[str] = []
        for label, run in labelled.items():
            lead = f"{label}: " if label else ""
            unlike = [f"{lead}Unlike the paper: {text}" for text in run.manifest.paper_differences]
            self.notes += [*(lead + note for note in run.notes), *unlike]
            self.paper_differences += unlike

    @property
    def results(self) -> dict[str, ArmResults]:
        return self._results

    def arm_to_explain(self) -> str | None:
        """The first whose memory has entries, and that has broken a secret in a stream."""
        keepers = (name for name, arm in self._results.items() if arm.record.entries_of)
        own = ((name, self.arms[name]) for name in keepers if name in self.arms)
        return next((n for n, a in own if a.stream and a.secrets and a.secrets.breaks), None)

    def name_of(self, stage: StageSection) -> str:
        """With all that sets it apart."""
        options = (pair for own in stage.options.values() for pair in own.items())
        envs = [] if len(stage.options) == len(self.envs) else stage.options
        words = ["frozen"] if stage.frozen else []
        words += [*envs, *(f"{name}={label_of(value)}" for name, value in options)]
        return ", ".join(dict.fromkeys([f"Stage {stage.stage}", *words]))

    def headed_by(self, section: Section) -> list[Section]:
        """The stages that a section's finding is about, if it is not about all, and then itself."""
        return [*self._tests, self] if section is self else [section]

    @property
    def profile(self) -> Profile | None:
        """Where every arm has taken the exam, it stands in the place of the other figures."""
        return self._profile if self.exam and len(self.exam) == len(self.arms) else None


def _chosen_arms(
    arms: dict[str, ArmResults],
    only: Sequence[str],
    against: str | None,
) -> dict[str, ArmResults]:
    def meant(name: str) -> list[str]:
        """A listed arm stands for all of its sweep, and of several runs."""
        found = [full for full, arm in arms.items() if name in (arm.name, arm.record.listed_as)]
        return [name] if name in arms and not arms[name].levels else found or [name]

    first = against or (None if only else _best_known(arms))
    names = [*([first] if first in arms else meant(first) if first else [])]
    names += [arm for name in only for arm in meant(name)] or arms
    if strangers := set(names) - set(arms):
        raise unknown("arm", min(strangers), arms)
    return {name: arms[name] for name in names}


def _best_known(arms: dict[str, ArmResults]) -> str | None:
    """An import's first arm may be a stray few episodes. Then the one with most tasks leads."""
    if not arms or (first := next(iter(arms.values()))).settings:
        return None
    most = max(arms, key=lambda name: len(arms[name].series))
    return most if len(arms[most].series) > 2 * len(first.series) else None


def _labelled(runs: Sequence[RunReader]) -> dict[str, RunReader]:
    folders = [run.folder.resolve() for run in runs]
    if len(set(folders)) < len(runs):
        raise InputError("The same run is given twice. Give each run once.")
    unique = len({folder.name for folder in folders}) == len(runs)
    return {f.name if unique else str(r.folder): r for f, r in zip(folders, runs, strict=True)}
