"""The settings that make an ordinary run the exam."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mulligan.envs import registry
from mulligan.envs.catalog import ABILITIES
from mulligan.envs.exam import World
from mulligan.experiments.config.built_in_arms import DEFECTS, IDEAL, NO_MEMORY, PLAIN
from mulligan.experiments.config.merging import overlay, validate
from mulligan.experiments.config.parts import is_agent
from mulligan.experiments.config.paths import anchored, read_settings
from mulligan.inputs import InputError, trust_code_in_runs, unknown

REPEATS = 6


def exam_settings(
    file: str | Path | None, abilities: Any, level: int | None, flags: Mapping[str, Any]
) -> dict[str, Any]:
    """The arms that scores and harm are measured against are always among them."""
    trust_code_in_runs(bool(flags.get("trust")))
    envs = {"envs": [_env_of(ability) for ability in _listed(abilities) or ABILITIES]}
    given = read_settings(file, envs) if file else {}
    given = overlay(given, anchored(flags, Path.cwd(), given | envs))
    if given.get("envs") or given.get("stage") or given.get("protocol", "stream") != "stream":
        raise InputError(
            "The exam is one stream for each ability, so it takes no envs, stages or protocol. "
            "Choose its worlds with --abilities, or use `mulligan run`."
        )
    if level is not None:
        if given.get("options", {}).get("level", level) != level:
            raise InputError("The level is given twice. Keep --level alone.")
        given = overlay(given, {"options": {"level": level}})
    arms = [*(validate({"arms": given.get("arms")}).arms or _usual_arms(given)), NO_MEMORY, IDEAL]
    return {"repeats": REPEATS} | given | envs | {"protocol": "stream", "arms": arms}


def _usual_arms(given: Mapping[str, Any]) -> list[str]:
    named = {*given, *given.get("sweep", {})}
    if own := [PLAIN] * ("memory" in named or is_agent(given.get("actor"))) + list(
        given.get("arm", {})
    ):
        return own
    return ["relevant"] if {"model", "actor"} & named else [IDEAL, *DEFECTS]


def _listed(abilities: Any) -> Sequence[Any]:
    if isinstance(abilities, str):
        return [name.strip() for name in abilities.split(",") if name.strip()]
    return abilities if isinstance(abilities, list | tuple) else [abilities] if abilities else []


def _env_of(ability: Any) -> Any:
    if isinstance(ability, str) and not any(sign in ability for sign in ".:"):
        name = ability.lower().replace("generalize", "generalise")
        if name not in ABILITIES:
            raise unknown("ability", ability, ABILITIES)
        return f"exam:{name}"
    if not (inspect.isclass(kind := registry.definition(ability)) and issubclass(kind, World)):
        raise InputError(f"{ability} is no world of the exam. Subclass mulligan.envs.exam.World.")
    return ability
