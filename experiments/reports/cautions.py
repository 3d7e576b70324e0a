"""A report's notes: what a reader must know before quoting its figures."""

from collections.abc import Iterator, Mapping

from mulligan.experiments.analysis.compare import Comparison
from mulligan.experiments.analysis.figures import Figures
from mulligan.experiments.analysis.power import POWER
from mulligan.experiments.analysis.results import ArmResults
from mulligan.experiments.config.values import as_table
from mulligan.experiments.reports.formatting import percent, plural
from mulligan.records import BASELINE

# Where docs/figures.md gives an evaluator's cost. Households have ALFWorld's rules and wording.
_MEASURED = {"alfworld", "household"}
_MEASURED_AT_DEFAULTS = {"textworld-coins", "textworld-cooking", "textworld-treasure"}


def cautions(
    arms: dict[str, ArmResults], whole: Figures, envs: Mapping[str, Figures]
) -> Iterator[str]:
    figures = whole.arms
    if any(BASELINE in arm.models for arm in figures.values()):
        yield f"The {BASELINE} played. Its figures say nothing about any language model."
    yield from _left_out(whole)
    yield from _units(arms, whole)
    yield from _memories(arms, whole)
    if (told := whole.secrets and whole.secrets.ceiling_arm) and (
        plain := [env for env, section in envs.items() if not section.secrets]
    ):
        yield f"There are no secrets in {', '.join(plain)}, so {told} is told nothing there."
    if any(arm.visible_by_trial for arm in figures.values()):
        yield "Solved means that the latest answer is correct (pass@1), so a curve can fall."
    if any(arm.settings.get("sample") == "even" for arm in arms.values()):
        yield (
            f"The tasks of {', '.join(envs)} were drawn evenly over their types (sample = even). "
            "Unless they are the whole set, shares weigh rare types more than the set does."
        )
    if copied := _by_arm({name: arm.replayed_steps for name, arm in figures.items()}):
        yield (
            f"Steps copied from an earlier trial, with no call: {copied}. That needs an env that "
            "can be rewound, so such scores cannot be compared with the Reflexion paper's."
        )
    yield from _evaluator(arms, whole, envs)
    if repaired := _by_arm({name: arm.repaired_steps for name, arm in figures.items()}):
        yield f"Actions repaired before they reached the game: {repaired}. --strict repairs none."


def to_settle(section: Figures, where: str) -> Iterator[str]:
    """For a section that gives the finding."""
    if wanted := [_wanted(c, c.to_settle) for c in section.comparisons if c.to_settle]:
        rest = f" --json has {len(wanted) - 6} more, as to_settle." if len(wanted) > 6 else ""
        yield (
            f"To settle a difference of the size seen{where}, with a chance of {percent(POWER)}, a "
            f"new run of {section.comparisons[0].a} and one other arm needs about "
            f"{'; '.join(wanted[:6])}.{rest} Give it another --seed: adding to this run until p is "
            "small spoils p."
        )


def _wanted(c: Comparison, needed: int) -> str:
    more = needed - (c.tasks if c.unit == "task" else c.repeats)
    than = f"{more:,} more" if more > 0 else "no more"
    return f"{plural(needed, c.unit)} ({than}) for {c.b}"


def _memories(arms: dict[str, ArmResults], whole: Figures) -> Iterator[str]:
    figures = whole.arms
    for name, arm in figures.items():
        if arm.stream and (retries := arm.stream.retries):
            yield (
                f"{name} played {plural(retries, 'more episode')} than it is counted on, as "
                f"retries while it learnt. Its tokens include them; its wins leave out their "
                f"{arm.stream.won_on_retry:,}."
            )
    if bad := _by_arm(
        {name: arm.memory.bad_replies for name, arm in figures.items() if arm.memory}
    ):
        yield f"Replies for a memory that were in the wrong form, and changed nothing: {bad}."
    if frozen := [name for name, arm in arms.items() if arm.is_frozen]:
        yield (
            f"The memory of {', '.join(frozen)} came from a file, so the finding is about that one "
            "memory. To judge the way it was learnt, use a stream with a frozen stage and repeats."
        )


def _left_out(whole: Figures) -> Iterator[str]:
    unfinished = _by_arm({name: arm.unfinished for name, arm in whole.arms.items()})
    if unfinished and any(arm.stream for arm in whole.arms.values()):
        yield (
            f"The run is not over, and tasks are left out ({unfinished}). An arm's figures rest "
            "only on the positions that all its repeats have played."
        )
    elif unfinished:
        yield (
            f"The run is not over, and tasks are left out ({unfinished}). Wins finish first, so "
            "figures rest only on the stretch of the seeded order that is complete from its start."
        )
    if errors := _by_arm({name: arm.errors for name, arm in whole.arms.items()}):
        yield f"Tasks that an error broke count as neither solved nor lost ({errors})."
    for c in whole.comparisons:
        if c.errors and c.tasks and c.p is not None:
            effect = "could" if c.errors_could_change else "would not"
            yield (
                f"{c.a} against {c.b} leaves out {plural(c.errors, 'pair')} with an "
                f"error. Counting them either way {effect} change the finding."
            )


def _units(arms: dict[str, ArmResults], whole: Figures) -> Iterator[str]:
    if any(arm.stages for arm in arms.values()):
        alone = any(arm.repeats == 1 for arm in whole.arms.values())
        advice = " One gives no test, and its band is for that one memory. Add --repeats 5."
        unit = "In a stream the unit is the repeat, and counts are means over repeats."
        yield unit + advice if alone else unit
        arms = {name: arm for name, arm in arms.items() if not arm.stages}
    repeats = {name: arm.repeats for name, arm in whole.arms.items() if name in arms}
    if any(count > 1 for count in repeats.values()):
        yield "Each task counts by its mean over repeats; errors and unfinished count each repeat."
    if shared := [name for name, arm in arms.items() if arm.record.across_tasks]:
        alone = any(repeats.get(name) == 1 for name in shared)
        advice = " One gives no test, and its interval is for that one memory. Add --repeats 5."
        unit = f"Tasks share a memory in {', '.join(shared)}, so the unit is the repeat."
        yield unit + advice if alone else unit
    if unknown := [name for name, arm in arms.items() if arm.record.across_tasks is None]:
        yield (
            f"The run does not say whether tasks share the memory of {', '.join(unknown)}, so the "
            "unit is the repeat. `mulligan resume` looks, and records it."
        )
    if told := [name for name, arm in arms.items() if arm.told_at_first and not arm.settings]:
        yield (
            f"The imported tasks of {', '.join(told)} had lessons at trial 1. If those came from a "
            "memory that they shared, they are not independent, and p is too small."
        )
    if any(arm.settings.get("library") for arm in arms.values()):
        yield (
            "The library was frozen, so tasks are independent, but the finding is about that one "
            "library. To judge the way it was learnt, learn and test several."
        )


def _evaluator(
    arms: dict[str, ArmResults], whole: Figures, envs: Mapping[str, Figures]
) -> Iterator[str]:
    counts = [
        f"{arm.ended_by_evaluator:,} of {arm.episodes:,} in {name}"
        for name, arm in whole.arms.items()
        if arm.ended_by_evaluator
    ]
    if counts:
        yield f"Episodes that the evaluator ended: {', '.join(counts)}."
    unmeasured = dict.fromkeys(
        env
        for env, section in envs.items()
        for name, figures in section.arms.items()
        if figures.ended_by_evaluator and not _cost_is_known(arms[name], env)
    )
    if unmeasured:
        yield (
            "Nothing is known about how many wins this evaluator costs in "
            f"{', '.join(unmeasured)}. To find out, use `mulligan judge RUN --play-on 50`."
        )


def _cost_is_known(arm: ArmResults, label: str) -> bool:
    if not (env := arm.run.manifest.envs.get(label)):
        return False
    evaluator = arm.settings["evaluator"]
    if env.name in _MEASURED:
        return as_table(evaluator).get("use") in ("progress", "paper", "repeat")
    is_cautious = not (env.patience or arm.settings["patience"])
    return env.name in _MEASURED_AT_DEFAULTS and evaluator == "progress" and is_cautious


def _by_arm(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} in {name}" for name, count in counts.items() if count)
