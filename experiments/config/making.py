"""Makes an arm from its cell and the run's settings, and refuses one that could not play."""

import contextlib
import importlib.util
from collections.abc import Iterator, Mapping
from dataclasses import replace

from mulligan.agents.models.roles import Role
from mulligan.experiments.config.arms import Arm, Cell
from mulligan.experiments.config.endpoints import OPENAI
from mulligan.experiments.config.merging import validate
from mulligan.experiments.config.parts import HANDED
from mulligan.experiments.config.settings import SETTINGS, Settings
from mulligan.experiments.config.values import as_table
from mulligan.inputs import InputError, how_to_install


def make_arm(cell: Cell, run: Settings, prompts: Mapping[str, str] = {}) -> Arm:
    arm = unchecked_arm(cell, run, prompts)
    with blaming(cell, run):
        check_arm(arm)
        for part in (part for part in arm.parts if part.is_built_in):
            if of_run := part.table.keys() & SETTINGS:
                raise InputError(f"Set {min(of_run)} for the run or the arm, not for {part.use}.")
    return arm


def unchecked_arm(cell: Cell, run: Settings, prompts: Mapping[str, str] = {}) -> Arm:
    """Its parts are found, but may yet lack what their constructors need."""
    with blaming(cell, run):
        arm = Arm.of(cell, settings_of(cell, run), prompts)
    needs = {name: value for name, value in arm.needs.items() if name not in cell.replaced}
    return replace(arm, settings=arm.settings.model_copy(update=needs), home=home_of(run))


def home_of(run: Settings) -> str:
    return run.base_url or OPENAI


def settings_of(cell: Cell, run: Settings) -> Settings:
    """The run's key is only for the run's own address."""
    has_model = run.model is not None or "model" in run.sweep
    is_elsewhere = has_model and cell.replaced.get("base_url", run.base_url) != run.base_url
    return validate(({"api_key_env": None} if is_elsewhere else {}) | cell.replaced, base=dict(run))


@contextlib.contextmanager
def blaming(cell: Cell, run: Settings) -> Iterator[None]:
    """Name the arm in an error, unless the setting at fault can only be the whole run's."""
    try:
        yield
    except InputError as error:
        if cell.arm in run.arm or cell.labels:
            raise InputError(f"In the arm {cell.name}: {error}") from error.__cause__
        raise


def check_arm(arm: Arm) -> None:
    """Refuse an arm whose parts could not be built."""
    unmet = {"donor": not arm.traits.donor_task, "task_secrets": not arm.is_told}
    unmet["new_learner"] = not arm.is_ideal
    for part in arm.parts:
        handed = {*SETTINGS, *HANDED[part.kind], *part.own}
        unmet["api_key"] = not part.uses_proxy
        for name in (name for name, required in part.asks.items() if required):
            if name not in handed or unmet.get(name):
                raise InputError(
                    f"{part.name}() asks for {name!r}, which a run does not have. Give it a "
                    f"default, or a value, as in --set {part.kind}.{name}=VALUE."
                )
        has_model = part.kind == "model" or arm.model_for(Role(part.kind)) is not None
        has_model |= part.uses_proxy and bool(arm.settings.embedding_model)
        if (part.asks.get("model") or part.asks.get("api_key")) and not has_model:
            raise InputError(f"The {part.kind} {part.name} needs a model. Give --model NAME.")
    if arm.actor.use == "choose" and arm.settings.admissible == "hidden":
        raise InputError('The actor choose needs the commands. Drop admissible = "hidden".')
    if arm.frozen_memory and arm.settings.initial_memory:
        raise InputError("Give frozen_memory or initial_memory, and not both.")
    if arm.is_judged and arm.model_for(Role.JUDGE) is None:
        raise InputError('feedback = "model" needs a model to ask. Give --model NAME.')
    ranks = arm.has_entries and arm.settings.ranker == "embeddings"
    embeds = ranks or arm.memory.asks.get("embed") or arm.traits.needs_embeddings
    if embeds and not arm.settings.embedding_model:
        raise InputError(f"The memory {arm.memory.name} needs embeddings. Give --embedding-model.")
    if (package := arm.traits.needs_package) and not importlib.util.find_spec(package):
        raise InputError(f"It needs {package}. {how_to_install(package)}")
    _check_folder(arm)


def _check_folder(arm: Arm) -> None:
    if arm.keeps_a_folder and not arm.is_outside:
        raise InputError('Only an outside agent has a folder. Give actor = {use = "agent", …}.')
    if arm.keeps_a_folder and arm.in_stream and arm.batch > 1:
        raise InputError("Agents in a batch would overwrite each other's files. Drop batch.")
    is_asked = arm.is_outside and as_table(arm.cell.replaced.get("actor")).get("keep") is True
    if is_asked and not arm.keeps_a_folder and not arm.cell.labels:
        raise InputError(
            "With keep = true, an agent's folder is its memory. Drop that, or else its other "
            "memory, reflector or window."
        )
