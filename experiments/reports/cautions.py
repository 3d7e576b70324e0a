"""A report's notes: what a reader must know before quoting its figures."""

from collections.abc import Iterator, Mapping

from mulligan.experiments.analysis.figures import Figures
from mulligan.experiments.analysis.power import POWER
from mulligan.experiments.analysis.repeats import enough_repeats
from mulligan.experiments.analysis.results import ArmResults
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.reports.finding import rivals, truly_solved
from mulligan.experiments.reports.formatting import listed, percent, plural


def cautions(
    arms: dict[str, ArmResults], whole: Figures, envs: Mapping[str, Figures]
) -> Iterator[str]:
    figures = whole.arms
    yield from (*_memories(whole), *_units(arms))
    told = whole.secrets and whole.secrets.ceiling_arm
    if told and (plain := [env for env, section in envs.items() if not section.secrets]):
        yield f"There are no secrets in {', '.join(plain)}, so {told} is told nothing there."
    if said := truly_solved(envs):
        can_fall = any(arm.trials > 1 for arm in figures.values())
        yield said + " So a curve can fall." * can_fall
    if any(arm.even_sample for arm in figures.values()):
        yield (
            f"The tasks of {', '.join(envs)} were drawn evenly over their types (sample = even). "
            "Unless they are the whole set, shares weigh rare types more than the set does."
        )
    if copied := _by_arm({name: arm.replayed_steps for name, arm in figures.items()}):
        yield (
            f"Steps copied from an earlier trial, with no call: {copied}. That needs an env that "
            "can be rewound, so such scores cannot be compared with the Reflexion paper's."
        )
    yield from (*_evaluator(whole), *_repaired(whole))


def on_the_exam(whole: Figures) -> Iterator[str]:
    """The others are about shares of tasks and their tests, which a profile does not have."""
    yield from (*left_out(whole), *_memories(whole), *_repaired(whole))


def _repaired(whole: Figures) -> Iterator[str]:
    if repaired := _by_arm({name: arm.repaired_steps for name, arm in whole.arms.items()}):
        yield f"Actions repaired before they reached the game: {repaired}. --strict repairs none."


def to_settle(section: Figures, where: str = "", stages: int = 1) -> str:
    """For a section that gives the finding, of so many."""
    compared = [c for c in rivals(section) if not c.withheld]
    if any(c.interval is None for c in compared):
        return f"For a test, give --repeats {enough_repeats(len(section.comparisons) * stages)}."
    if not (wanted := [c for c in compared if c.to_settle]):
        return ""
    sizes = [f"{plural(c.to_settle or 0, c.short_of)} against {c.b}" for c in wanted[:3]]
    return (
        f"To settle a difference of the size seen{where}, start a new run with another --seed. "
        f"For a chance of {percent(POWER)}, {wanted[0].a} needs about {listed(sizes)}."
    )


def _memories(whole: Figures) -> Iterator[str]:
    figures = whole.arms
    if unseen := [f"the {r} of {name}" for name, arm in figures.items() for r in arm.unmetered]:
        yield (
            f"The cost of {', '.join(unseen)} is unknown, since its calls need not go through the "
            "run. Have a part ask for `model` or the proxy, or declare calls_an_episode = 0."
        )
    for name, arm in figures.items():
        if arm.stream and (retries := arm.stream.retries):
            yield (
                f"{name} played {plural(retries, 'more episode')} than it is counted on, as "
                f"retries while it learnt. Its tokens include them; its wins leave out their "
                f"{arm.stream.won_on_retry:,}."
            )
    memories = {name: arm.memory for name, arm in figures.items() if arm.memory}
    if cut := _by_arm({name: own.episodes_cut for name, own in memories.items()}):
        yield (
            "Episodes in which window_tokens, the context or a memory's own size dropped some of "
            f"what it would have recalled: {cut}."
        )
    if bad := _by_arm({name: own.bad_replies for name, own in memories.items()}):
        yield f"Replies for a memory that were still in the wrong form, and changed nothing: {bad}."


def left_out(whole: Figures) -> Iterator[str]:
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
        if c.other_games and c.tasks:
            yield (
                f"{c.a} against {c.b} leaves out {plural(c.other_games, 'pair')} whose games or "
                "worlds differ."
            )
        if c.errors and c.tasks and c.p is not None:
            effect = "could" if c.errors_could_change else "would not"
            yield (
                f"{c.a} against {c.b} leaves out {plural(c.errors, 'pair')} with an "
                f"error. Counting them either way {effect} change the finding."
            )


def _units(arms: dict[str, ArmResults]) -> Iterator[str]:
    """In a stream it goes without saying."""
    arms = {name: arm for name, arm in arms.items() if not arm.stages}
    if shared := [name for name, arm in arms.items() if arm.record.across_tasks]:
        yield f"Tasks share a memory in {', '.join(shared)}, so the unit is the repeat."
    if unknown := [name for name, arm in arms.items() if arm.record.across_tasks is None]:
        fix = "`mulligan resume` looks, and records it."
        fix = fix if arms[unknown[0]].settings else 'If they do not, import "shared_memory": false.'
        yield (
            f"The run does not say whether tasks share the memory of {', '.join(unknown)}, so the "
            f"unit is the repeat. {fix}"
        )


def _evaluator(whole: Figures) -> Iterator[str]:
    if watched := [_if_stopped(n, arm) for n, arm in whole.arms.items() if arm.if_stopped.episodes]:
        rest = f"; --json has {len(watched) - 6} more, as if_stopped" if len(watched) > 6 else ""
        yield (
            "Stuck episodes played on. Stopping them, with --evaluator progress, would have saved "
            f"{'; '.join(watched[:6])}{rest}."
        )


def _if_stopped(name: str, arm: Summary) -> str:
    would = arm.if_stopped
    tokens = f" and {plural(would.tokens_saved, 'token')}" if would.tokens_saved else ""
    return (
        f"{would.steps_saved:,} of {plural(arm.steps, 'step')}{tokens} in {name}, and cost "
        f"{would.wins_lost:,} of its {plural(arm.verdicts.get('won', 0), 'win')}"
    )


def _by_arm(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} in {name}" for name, count in counts.items() if count)
