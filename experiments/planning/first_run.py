"""What `mulligan run` plays when it is given no env."""

from typing import Any

from mulligan.envs.registry import is_available
from mulligan.experiments.config.merging import overlay

_TASKS = {"oddhouse": 28, "textworld-coins": 2}
_STREAM = {"envs": ["oddhouse"], "tasks": 40, "repeats": 5}


def first_run(given: dict[str, Any]) -> dict[str, Any]:
    own_arms = list(given.get("arm", {}))
    if given.get("protocol") == "stream":
        return overlay(_STREAM | {"arms": ["relevant", "no-memory", "told", *own_arms]}, given)
    tasks = {env: count for env, count in _TASKS.items() if is_available(env)}
    arms = ["reflexion", "retry", "told", *own_arms]
    return overlay({"tasks": tasks, "arms": arms}, given) | {"envs": list(tasks)}
