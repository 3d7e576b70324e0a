"""Text worlds. Importing this package registers their Gymnasium ids, and loads no engine."""

import gymnasium
from gymnasium.envs.registration import WrapperSpec

from mulligan.envs import catalog
from mulligan.envs.base import EngineError, Repair, Scene, TextEnv
from mulligan.envs.catalog import register
from mulligan.envs.tasks import Seeds

__all__ = ["EngineError", "Repair", "Scene", "Seeds", "TextEnv", "register"]

for _name, _env in catalog.BUILT_IN.items():
    gymnasium.register(
        _env.id,
        entry_point=f"{__name__}.training:make",
        kwargs={"name": _name},
        # Outside Gymnasium's own wrappers, so that it sees an episode end by `max_episode_steps`.
        additional_wrappers=(WrapperSpec("ForTraining", f"{__name__}.training:ForTraining", {}),),
    )
