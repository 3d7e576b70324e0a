"""A report as plain data: what `mulligan report --json` prints, and every other form is made of."""

from collections.abc import Sequence
from typing import Any

from mulligan.experiments.analysis.cautions import cautions
from mulligan.experiments.analysis.compare import compare
from mulligan.experiments.analysis.conclusion import finding
from mulligan.experiments.analysis.differences import differences
from mulligan.experiments.analysis.results import Arm, read_arms
from mulligan.experiments.analysis.summary import describe_spend, summarise
from mulligan.experiments.store.reader import RunReader
from mulligan.inputs import InputError, unknown


def build_report(runs: Sequence[RunReader], only: Sequence[str] = ()) -> dict[str, Any]:
    """The figures for all envs together, and under `envs` the same for each one.

    With several runs, an arm is named `run/arm`. `only` picks arms, and their order.
    """
    arms: dict[str, Arm] = {}
    paid, notes = [], []
    for label, run in _labelled(runs).items():
        spend = run.spend()
        prefix = f"{label}/" if len(runs) > 1 else ""
        arms |= {prefix + name: arm for name, arm in read_arms(run, spend).items()}
        paid += [item for roles in spend.values() for item in roles.items()]
        notes += [f"{label}: {note}" if prefix else note for note in _run_notes(run)]
    if strangers := set(only) - set(arms):
        raise unknown("arm", min(strangers), arms)
    arms = {name: arms[name] for name in only or arms}
    planned = [env for run in runs for env in run.tasks]
    envs = list(dict.fromkeys(planned + [env for arm in arms.values() for env, _ in arm.series]))
    differing = {
        name: differences(next(iter(arms.values())), arms[name]) for name in list(arms)[1:]
    }
    whole = _section(arms, envs)
    for comparison in whole["comparisons"]:
        comparison["differences"] = differing[comparison["b"]]
    sections = {env: whole if len(envs) == 1 else _section(arms, [env]) for env in envs}
    return {
        "runs": [str(run.folder) for run in runs],
        "models": sorted({model for arm in arms.values() for model in arm.models}),
        **whole,
        "envs": sections,
        "tokens": describe_spend(paid) if any(run.settings for run in runs) else None,
        "sample_lesson": _sample(arms),
        "notes": [*cautions(arms, whole, sections), *notes],
    }


def _labelled(runs: Sequence[RunReader]) -> dict[str, RunReader]:
    folders = [run.folder.resolve() for run in runs]
    if len(set(folders)) < len(runs):
        raise InputError("The same run is given twice. Give each run once.")
    unique = len({folder.name for folder in folders}) == len(runs)
    return {f.name if unique else str(r.folder): r for f, r in zip(folders, runs, strict=True)}


def _section(arms: dict[str, Arm], envs: list[str]) -> dict[str, Any]:
    present = {
        name: arm
        for name, arm in arms.items()
        if arm.tasks(envs) or any(env in arm.planned for env in envs)
    }
    summaries = {name: summarise(arm, envs) for name, arm in present.items()}
    comparisons = compare(present, envs)
    sentence = finding(summaries, comparisons)
    return {"finding": sentence, "arms": summaries, "comparisons": comparisons}


def _sample(arms: dict[str, Arm]) -> dict[str, Any] | None:
    for name, arm in arms.items():
        if episode := arm.sample:
            where = {"env": episode.env, "task": episode.task, "arm": name, "trial": episode.trial}
            return where | {"text": episode.lesson}
    return None


def _run_notes(run: RunReader) -> list[str]:
    unlike = [f"Unlike the paper: {text}" for text in run.meta("paper_differences") or []]
    return [*run.notes, *unlike]
