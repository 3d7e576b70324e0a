"""A table's caption: all that a reviewer would have to know."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from mulligan.experiments.analysis.repeats import enough_repeats
from mulligan.experiments.analysis.results import ArmResults
from mulligan.experiments.analysis.summary import Summary
from mulligan.experiments.config.settings import PATH, names_with
from mulligan.experiments.config.storing import flattened
from mulligan.experiments.config.sweep import label_of
from mulligan.experiments.reports.finding import (
    NOT_THE_MEAN,
    conditions,
    lacking,
    truly_solved,
    worlds_of,
)
from mulligan.experiments.reports.formatting import listed, plural
from mulligan.experiments.reports.look import Look
from mulligan.experiments.reports.wide import Wide
from mulligan.memory.catalog import PUBLISHED
from mulligan.records import BASELINE

# Settings that would make a comparison unfair, were they to differ unsaid.
_TELLING = """
    model reflector_model temperature actor max_steps admissible evaluator feedback window_tokens
    ranker embedding_model library initial_memory frozen_memory
""".split()


def caption(table: Wide, look: Look) -> str:
    arms = {name: arm for row in table.rows for name, arm in row.arms.items()}
    results = table.report.results
    names = {name: look.name(results[name].name) for name in arms}
    said = [look.first_sentence, *_what(table, list(arms.values()), look), *_marks(table, look)]
    said += conditions(list(arms.values()), table.comparisons)
    lacks = [(name, lack) for name, arm in arms.items() if (lack := arm.conditions.lack)]
    withheld = (c.withheld for c in table.comparisons if c.withheld)
    lacks += [(w.arm, w.lack) for w in withheld if w.lack.what in ("variation", "parameter")]
    said += [
        f"The arm {lacking(look.name(name), lack)}, so it is not tested." for name, lack in lacks
    ]
    for name, arm in arms.items():
        said += _about(names[name], arm, table.report.arms[name], results[name])
    said += _differences(table, names)
    if ours := [names[n] for n in arms if results[n].record.entries_of in PUBLISHED]:
        said.append(f"For {listed([*dict.fromkeys(ours)])}, the code is Mulligan's own version.")
    if any(comparison.other_games for comparison in table.comparisons):
        said.append("The arms did not all play the same games.")
    if (models := table.report.models) == [BASELINE]:
        said.append(f"Played by the {BASELINE}, not by a model.")
    elif models and not table.by_model and "model" not in table.labels:
        said.append(f"Played by {listed([*map(look.name, models)])}.")
    return " ".join(dict.fromkeys(filter(None, said)))


def _what(table: Wide, arms: list[Summary], look: Look) -> Iterator[str]:
    report, trials = table.report, {arm.trials for arm in arms}
    is_stream = any(arm.stream for arm in arms)
    what = "Tasks solved (%)"
    what += f" in {look.name(*report.envs)}" if len(report.envs) == 1 else ""
    if len(trials) == 1 and not (is_stream and trials == {1}):
        what += f" within {plural(max(trials), 'trial')}"
    if table.stages:
        what += f" in the frozen stage{'s' if len(table.stages) > 1 else ''}, after learning"
    elif is_stream:
        what += " along the stream"
    if (repeats := sorted({arm.repeats for arm in arms})) != [1]:
        what += f", as a mean over {listed([*map(str, repeats)], 'or')} repeats"
    yield f"{what}, with 95% intervals."
    if shared := [arm.repeats for arm in arms if arm.shares_a_memory]:
        is_enough = min(shared) >= enough_repeats()
        of = "cover the median repeat" if is_enough else "are rough, since the repeats are few"
        yield f"Where tasks share a memory, the intervals are over repeats, and {of}."
    if is_stream and len(report.envs) > 1:
        manifests = (arm.run.manifest for arm in report.results.values())
        are_mixed = any(len(m.tasks) > 1 and not m.envs_apart for m in manifests)
        yield "The envs share one memory." if are_mixed else "Each env has a memory of its own."
    if report.secrets and (worlds := report.secrets.worlds):
        named = {look.name(env): own for env, own in worlds.items()}
        yield f"The tasks are in {' and in '.join(worlds_of(named))}."
    yield truly_solved({look.name(env): section for env, section in report.envs.items()})
    if any(row.spent for row in table.rows):
        yield "Tokens are those of all roles in the whole run, learning included."


def _marks(table: Wide, look: Look) -> Iterator[str]:
    if not (tested := [c for c in table.comparisons if c.interval]):
        is_one = any(c.unit == "repeat" and c.repeats == 1 for c in table.comparisons)
        yield "One repeat gives no test." if is_one else ""
        return
    reference = ", ".join(map(look.name, table.reference.values()))
    reference += " with the same model" if table.by_model or "model" in table.labels else ""
    units = listed(sorted({c.unit for c in tested}), "or")
    marked = [c for c in tested if c.significant]
    yield (
        f"{'* marks a' if marked else 'No test found a'} difference from {reference} (p < 0.05, "
        f"two-sided, paired by {units}, with Holm's correction in each column)."
    )
    if any(column.kind for column in table.columns):
        yield "Single types are not tested."
    if weak := [c for c in marked if c.claim == "more often"]:
        arms = listed([*dict.fromkeys(look.name(table.report.results[c.b].name) for c in weak)])
        which = "A mark shows" if weak == marked else f"For {arms}, a mark may show"
        yield f"{which} only who was ahead in more repeats. {NOT_THE_MEAN}"


def _about(name: str, arm: Summary, whole: Summary, results: ArmResults) -> Iterator[str]:
    """`whole` has its figures outside the frozen stages too."""
    if whole.stream and whole.stream.retries:
        yield (
            f"While it learnt, {name} had up to {results.settings['trials']} trials of a task. "
            "The extra trials are not scored, but their tokens count."
        )
    if results.record.is_told:
        yield f"The arm {name} is given each task's secrets."
    if whole.memory and whole.memory.episodes_cut:
        yield f"A limit on size dropped some of what {name} would have recalled."
    if arm.replayed_steps:
        yield f"Retries of {name} began in mid-episode, by rewinding the env."
    if arm.unfinished or arm.errors:
        yield "Tasks that are unfinished, or that an error broke, are left out."
    if arm.unit == "repeat" and arm.same_tasks:
        yield "Every repeat had the same tasks, and the intervals are for those tasks alone."
    if arm.even_sample:
        yield "Tasks were drawn evenly over their types, and not in the set's own proportions."


def _differences(table: Wide, names: dict[str, str]) -> Iterator[str]:
    """Those that no label shows."""
    arms = {name: flattened(arm.settings) for name, arm in table.report.results.items()}
    shown = [*table.labels, *(["model"] if table.by_model else [])]
    for setting in (setting for setting in _TELLING if setting not in shown):
        users: dict[str, dict[str, None]] = defaultdict(dict)
        for name in (name for name in names if arms[name]):
            value = label_of(arms[name].get(setting))
            value = Path(value).name if setting in names_with(PATH) else value
            users[value or "the default"][names[name]] = None
        if len(users) > 1:
            usual = max(users, key=lambda value: len(users[value]))
            others = (f"{v} in {listed([*own])}" for v, own in users.items() if v != usual)
            yield f"The setting {setting} is {', '.join(others)}, and {usual} elsewhere."
