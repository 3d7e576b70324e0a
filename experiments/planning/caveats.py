"""What a user should know about a plan before paying for it, and a reader after."""

import textwrap
from collections.abc import Iterator

from mulligan.agents.models.roles import Role
from mulligan.experiments.config.arms import Arm
from mulligan.experiments.config.built_in_arms import IDEAL
from mulligan.experiments.config.merging import PRESETS, validate
from mulligan.experiments.config.settings import HEADER, SETTINGS, Settings, names_with
from mulligan.experiments.config.storing import flattened, storable
from mulligan.experiments.planning.plan import Plan
from mulligan.experiments.planning.worlds import UNGUESSABLE
from mulligan.memory.library import MAX_LEARNT
from mulligan.records import BASELINE

_MOST_LINES = 4  # For the envs of one stage.
_AS_IN_THE_PAPER = PRESETS["paper"] | {
    "actor": "react",
    "reflector": "model",
    "memory": "window",
    **dict.fromkeys(["critique", "nudge", "check_lessons", "person"], False),
    **dict.fromkeys(["library", "demonstrations"]),
}
_ALWAYS = (
    "The actor's prompt is Mulligan's own chat prompt; the paper continued plain text.",
    "A thought and its action come in one call; in the paper a thought is a turn of its own.",
    "A reply with no action is asked for again; the paper's code sends it to the game.",
    "The reflector's prompt is Mulligan's own, without the paper's two example reflections.",
    "The evaluator follows the paper's text, with 30 actions at most. The authors' code stops at "
    "the first repeated action (--evaluator repeat) and allows 49 turns, thoughts included.",
    "Observations are the engine's own; the authors' code strips the arrival sentence.",
)


def summary(plan: Plan) -> Iterator[str]:
    """The lines that a run prints as it starts."""
    for number, stage in enumerate(plan.stages, 1):
        lead = "Stream" if plan.is_stream else "Tasks"
        lead = f"Stage {number}" if len(plan.stages) > 1 else lead
        how = f", {stage.passes} passes" if stage.passes > 1 else ""
        how += ", frozen" if stage.frozen else ""
        how += ", new ones in each repeat" if any(stage.later) else ""
        lines = []
        for env, spec in stage.envs.items():
            options = "".join(f", {key}={value}" for key, value in spec.options.items())
            if spec.has_worlds and spec.world is None:
                is_one = len(plan.worlds) == 1
                options += f", world={plan.worlds[0]}" if is_one else ", a world for each repeat"
            lines.append((len(stage.tasks[env]), env, options))
        if len(lines) > _MOST_LINES and len({options for *_, options in lines}) == 1:
            lines = [(sum(tasks for tasks, *_ in lines), f"{len(lines)} envs", options)]
        for tasks, env, options in lines:
            unit = "" if lead == "Tasks" else " task" if tasks == 1 else " tasks"
            yield f"{lead}: {tasks}{unit} of {env}{options}{how}"
    yield "Arms: " + ", ".join(arm.name for arm in plan.arms)
    rivals = [arm for arm in plan.arms if arm.cell.arm != IDEAL] or plan.arms
    players = dict.fromkeys(arm.player for arm in rivals)
    hint = " (give --model for a model)" if [*players] == [BASELINE] else ""
    yield f"Player: {', '.join(players)}{hint}"
    if pairs := ", ".join(f"{name}={value}" for name, value in _telling(plan.settings).items()):
        yield textwrap.fill(
            f"Settings: {pairs}", 79, subsequent_indent="  ", break_on_hyphens=False
        )


def _telling(settings: Settings) -> dict[str, object]:
    """Those that are not the default, and with a model where it is and how it samples."""
    usual = validate({"protocol": settings.protocol})
    always = ("base_url", "temperature") if settings.model else ()
    chosen = {name: getattr(settings, name) for name in names_with(HEADER)}
    told = {n: storable(v) for n, v in chosen.items() if n in always or v != getattr(usual, n)}
    return {n: v for n, v in flattened(told).items() if v is not None and n not in settings.sweep}


def warnings(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    for arm in plan.arms:
        yield from _about_arm(arm)
    for stage, table in zip(plan.stages, settings.stage or [{}], strict=True):
        new = " that are new" if (stage.frozen or plan.met) and not stage.overlap else ""
        for env, ids in stage.tasks.items():
            yield from stage.envs[env].left_out
            if isinstance(asked := table.get("tasks", settings.tasks), int) and len(ids) < asked:
                yield f"{env} has only {len(ids)} tasks{new}, fewer than the {asked} asked for."
    named = [s.world for stage in plan.stages for s in stage.envs.values() if s.world is not None]
    if any(arm.is_outside for arm in plan.arms) and min(named, default=UNGUESSABLE) < UNGUESSABLE:
        yield "The option world names a small number, which an outside agent could find by trying."
    if unused := set(settings.arm) - {arm.cell.arm for arm in plan.arms}:
        yield f"Defined but not listed in arms, so not run: {', '.join(sorted(unused))}."
    defaults = validate({"protocol": settings.protocol, "preset": settings.preset})
    for name in settings.sweep:
        if name in SETTINGS and getattr(settings, name) != getattr(defaults, name):
            yield f"The setting {name} is in the sweep too, and the sweep's values are used."
    for name, values in settings.sweep.items():
        if len({arm.cell.labels.get(name) for arm in plan.arms} - {None}) < len(values):
            yield f"Some values of {name} are in no arm, since arms lists single combinations."
    if settings.cache and any(part.kind == "model" for arm in plan.arms for part in arm.parts):
        yield "The cache is for endpoints. A model class of your own is asked every time."
    models = {arm.model_name(role) for arm in plan.arms for role in Role}
    if strangers := set(settings.prices) - models:
        yield f"There is a price for {min(strangers)}, which is not a model of this run."
    for path, entries in plan.libraries.items():
        learnt = sum(bool(entry.origin) for entry in entries)
        if settings.learn and path == settings.library and learnt > MAX_LEARNT:
            yield f"{path} has {learnt:,} learnt lessons, and learn keeps only {MAX_LEARNT}."


def _about_arm(arm: Arm) -> Iterator[str]:
    settings = arm.settings
    if arm.actor.calls_model and settings.temperature == 0:
        if arm.recalls_nothing and settings.trials > 1:
            yield (
                f"The arm {arm.name} cannot vary: at temperature 0 it repeats trial 1, so it does "
                "not measure luck and gets no test. Raise the temperature for a fair control."
            )
        if settings.repeats > 1 and not arm.in_stream:
            yield "At temperature 0 repeats cannot vary, except by the server's own noise."


def paper_differences(plan: Plan) -> list[str]:
    """Every way in which a run with the paper's preset still differs from the paper."""
    arm = next((arm for arm in plan.arms if arm.settings.preset == "paper"), None)
    if arm is None:
        return []
    found = [f"The player is {arm.player}; the paper used GPT-3 (text-davinci-003)."]
    for name, value in _AS_IN_THE_PAPER.items():
        if (actual := storable(getattr(arm.settings, name))) != value:
            found.append(f"The setting {name} is {actual}; the paper's is {value}.")
    options = plan.envs["alfworld"].options if "alfworld" in plan.envs else {}
    counts = {env: len(ids) for env, ids in plan.tasks.items()}
    if counts != {"alfworld": 134} or options.get("split", "valid_unseen") != "valid_unseen":
        found.append("The tasks are not exactly ALFWorld's 134 valid_unseen games.")
    if options.get("examples"):
        found.append("The ReAct authors' examples are recast in our format, after our own rules.")
    else:
        found.append("The worked examples are not the ReAct authors' (-o examples=FILE).")
    found.append("The wording is that of your game files; the paper's say `put X in/on Y`.")
    return [*found, *_ALWAYS]
