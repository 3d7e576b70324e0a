"""Text worlds. Importing this package registers their Gymnasium ids, and loads no engine."""

import gymnasium

from mulligan.envs import catalog
from mulligan.envs.base import EngineError, Repair, Scene, TextEnv
from mulligan.envs.catalog import register
from mulligan.envs.tasks import Seeds

__all__ = ["EngineError", "Repair", "Scene", "Seeds", "TextEnv", "register"]

for _env in catalog.BUILT_IN.values():
    gymnasium.register(_env.id, entry_point=_env.entry_point)
