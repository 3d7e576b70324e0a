"""A report as plain data: what `mulligan report --json` prints, and every other form is made of."""

from collections.abc import Sequence
from typing import Any

from mulligan.experiments.analysis.compare import compare
from mulligan.experiments.analysis.differences import differences
from mulligan.experiments.analysis.reading import read_arms
from mulligan.experiments.analysis.results import Arm
from mulligan.experiments.analysis.secrets import between_the_lines
from mulligan.experiments.analysis.summary import AFTERWARDS, describe_spend, summarise
from mulligan.experiments.analysis.sweep import describe_sweep
from mulligan.experiments.reports.cautions import cautions, to_settle
from mulligan.experiments.reports.finding import finding
from mulligan.experiments.store.reader import RunReader
from mulligan.inputs import InputError, unknown


def build_report(
    runs: Sequence[RunReader], only: Sequence[str] = (), against: str | None = None
) -> dict[str, Any]:
    """The figures for all envs together, and under `envs` the same for each one.

    With several runs, an arm is named `run/arm`. `only` picks arms, and their order. The
    first is compared with the others, unless `against` names another.
    """
    arms: dict[str, Arm] = {}
    notes = []
    for label, run in _labelled(runs).items():
        prefix = f"{label}/" if len(runs) > 1 else ""
        arms |= {prefix + name: arm for name, arm in read_arms(run, run.spend()).items()}
        notes += [f"{label}: {note}" if prefix else note for note in _run_notes(run)]
    only = only if runs[1:] else [arm for name in only for arm in runs[0].arms_named(name)]
    names = [*filter(None, [against]), *(only or arms)]
    if strangers := set(names) - set(arms):
        raise unknown("arm", min(strangers), arms)
    arms = {name: arms[name] for name in names}
    planned = [env for run in runs for env in run.tasks]
    envs = list(dict.fromkeys(planned + [env for arm in arms.values() for env, _ in arm.series]))
    differing = {
        name: differences(next(iter(arms.values())), arms[name]) for name in list(arms)[1:]
    }
    whole = _section(arms, envs)
    for comparison in whole["comparisons"]:
        comparison["differences"] = differing[comparison["b"]]
    sections = {env: whole if len(envs) == 1 else _section(arms, [env]) for env in envs}
    stages = _stages(arms, envs)
    tests = [stage for stage in stages if stage["frozen"] and _has_begun(stage)]
    return {
        "runs": [str(run.folder) for run in runs],
        "models": sorted({model for arm in arms.values() for model in arm.models}),
        **whole,
        "finding": " ".join(section["finding"] for section in tests or [whole]),
        "envs": sections,
        "stages": stages,
        "tokens": _spent(runs, from_cache=False),
        "from_cache": _spent(runs, from_cache=True),
        "sample_lesson": _sample(arms),
        "notes": [*cautions(arms, whole, sections), *to_settle(tests or [whole]), *notes],
    }


def _spent(runs: Sequence[RunReader], from_cache: bool) -> dict[str, Any] | None:
    if not any(run.settings for run in runs):
        return None
    return describe_spend(
        (AFTERWARDS if key.fork else role, part)
        for run in runs
        for key, roles in run.spend(from_cache).items()
        for role, part in roles.items()
    )


def _labelled(runs: Sequence[RunReader]) -> dict[str, RunReader]:
    folders = [run.folder.resolve() for run in runs]
    if len(set(folders)) < len(runs):
        raise InputError("The same run is given twice. Give each run once.")
    unique = len({folder.name for folder in folders}) == len(runs)
    return {f.name if unique else str(r.folder): r for f, r in zip(folders, runs, strict=True)}


def _stages(arms: dict[str, Arm], envs: list[str]) -> list[dict[str, Any]]:
    """A section for each stage of a stream that has several."""
    spans = {n: span for arm in reversed(arms.values()) for n, span in arm.stages.items()}
    return [
        {"stage": number, "frozen": frozen, "from": positions[0], "to": positions[-1]}
        | _section(
            {name: arm.in_stage(number) for name, arm in arms.items()},
            envs,
            f"in {'the frozen ' * frozen}stage {number}",
        )
        for number, (positions, frozen) in sorted(spans.items())
        if len(spans) > 1
    ]


def _has_begun(section: dict[str, Any]) -> bool:
    return any(arm["tasks"] for arm in section["arms"].values())


def _section(arms: dict[str, Arm], envs: list[str], where: str = "") -> dict[str, Any]:
    present = {
        name: arm
        for name, arm in arms.items()
        if arm.tasks(envs) or any(env in arm.planned for env in envs)
    }
    summaries = {name: summarise(arm, envs) for name, arm in present.items()}
    comparisons = compare(present, envs)
    secrets = between_the_lines(present, summaries, envs)
    section = {"arms": summaries, "comparisons": comparisons, "secrets": secrets}
    section["sweep"] = describe_sweep(present, summaries, envs)
    where = where or "along the stream" * any(arm.stages for arm in present.values())
    return {"finding": finding(section, where), **section}


def _sample(arms: dict[str, Arm]) -> dict[str, Any] | None:
    for name, arm in arms.items():
        if episode := arm.sample:
            where = {"env": episode.env, "task": episode.task, "arm": name, "trial": episode.trial}
            where |= {"position": episode.position} if episode.position else {}
            return where | {"text": episode.lesson}
    return None


def _run_notes(run: RunReader) -> list[str]:
    unlike = [f"Unlike the paper: {text}" for text in run.meta("paper_differences") or []]
    return [*run.notes, *unlike]
